"""The card beside the set-up and the quality page: what the study comes to, and the next thing to press."""

from collections.abc import Callable

from smsma_viz.study.account import Account
from smsma_viz.study.study import Study
from smsma_viz.ui import kit
from smsma_viz.ui.kit import JobBar, Part, Text, TextTable, icons
from smsma_viz.ui.setup.flow import JOB, QUALITY, SETUP, Flow
from smsma_viz.ui.setup.saving import Saver
from smsma_viz.views.chart import Grid

ELSEWHERE = "This study's files are not in the data folder, so its set-up cannot be changed here."
CARDS = {"clinical": "Clinical table", "x": "Modalities", "y": "Modalities", "blocks": "Modalities"}


class SummaryCard(Part[Flow]):
    def __init__(self, flow: Flow, saver: Saver, on_study: Callable[[Study], None]) -> None:
        super().__init__(flow)
        wide = {"sizing_mode": "stretch_width"}
        large = {"size": "large", "height": 44, **wide}
        self._title, self._figure, self._words = Text(kind="hint"), Text(kind="figure"), Text()
        self._lines, self._advice = TextTable(tallest=900, others=400), Text()
        self.follow(lambda: (flow.review.account, flow.review.error), self._show)
        account = kit.stack(self._title, self._figure, self._words, self._lines, gap=2)
        fading = {"gap": "2px", "transition": "opacity 0.3s 0.2s"}
        self.bind(account, styles=lambda: fading | {"opacity": "0.5" if flow.checking else "1"})
        self.bind(self._advice, text=lambda: self._advise()[0], kind=lambda: self._advise()[1])

        async def hand_over() -> None:
            if study := await flow.finish():
                on_study(study)

        load = kit.button("Load the study", lambda: kit.soon(flow.load), "contained", **large)
        finish = kit.button("Show the maps", lambda: kit.soon(hand_over), "contained", end_icon=icons.ONWARD, **large)
        retry = kit.button("Check the files again", lambda: kit.soon(flow.look_again), size="small")
        afresh = kit.button("Reset the sliders", flow.forget_model, size="small")
        self.bind(afresh, visible=lambda: flow.page == SETUP and bool(flow.draft and flow.draft.model))
        unused = self.bind(Text(kind="warning"), text=lambda: flow.say("\n".join(flow.findings.notes)))
        news = self.bind(Text(kind="hint"), text=lambda: flow.news)
        back = kit.button("Change the set-up", lambda: kit.soon(flow.turn_to, SETUP), "outlined", **wide)
        self.bind(load, visible=lambda: not (flow.busy or flow.inspection), disabled=lambda: bool(flow.review.error))
        self.bind(finish, visible=lambda: not flow.busy and flow.inspection is not None)
        self.bind(retry, visible=lambda: not flow.busy and flow.draft is not None)
        self.bind(back, visible=lambda: flow.page == QUALITY and flow.draft is not None)
        bar = self.add(JobBar(flow, JOB, shows_error=False))
        rare = kit.row(retry, afresh, gap=4)
        self.layout = kit.card(
            account, unused, news, self._advice, bar, load, finish, back, rare, self.add(saver), gap=8
        )

    def _show(self, account: Account | None, error: object) -> None:
        first, *rest = account.summary if account else [""]
        self._title.text = account.title if account else ""
        self._figure.text, _, self._words.text = first.partition(" ")
        self._lines.show(Grid([], [[self.state.say(line)] for line in rest if line not in self.state.findings.notes]))
        if error and not account:
            self._words.text = "Not ready to load"

    def _advise(self) -> tuple[str, str]:
        """The text and its kind."""
        flow = self.state
        if error := flow.review.error:
            if card := CARDS.get((error.field or "").partition(".")[0]):
                return f"See the message in red under “{card}”. Your other choices are kept.", "warning"
            remedy = " Press “Reset the sliders”." if (error.field or "").startswith("model") else ""
            return flow.say(error) + remedy, "error"
        if flow.notice:
            return flow.notice, "error"
        return ELSEWHERE if flow.inspection and not flow.draft else "", "hint"
