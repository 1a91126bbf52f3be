"""Who matched across the sources, and who is left out and why."""

from smsma_viz.study.account import Account
from smsma_viz.study.incomplete import DROP, KEEP
from smsma_viz.ui import kit
from smsma_viz.ui.kit import Part, Text, TextTable
from smsma_viz.ui.kit.wording import FIELDS
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.views.chart import Grid

FIRST_IDS, MOST_IDS = 5, 5000


class MatchingCard(Part[Flow]):
    def __init__(self, flow: Flow) -> None:
        super().__init__(flow)
        # A notebook is saved with what its widgets show, so there IDs appear only on request.
        self.ids = self.bind(kit.switch("Show IDs", kit.is_served()), flow.changed)
        self._counts, self._remark, self._matched = Text(kind="hint"), Text(kind="hint"), TextTable(prose=True)
        self._left_out = TextTable(on_pick=self._open, prose=True)
        self._has, self._keep = TextTable("who-has-what", prose=True), kit.switch(FIELDS["incomplete"])
        self.bind(self._keep, self._set_keeping, value=self._is_keeping, visible=self._has_gaps)
        self.follow(
            lambda: (flow.review.account, self.ids.value, self._left_out.selected) if flow.review.account else None,
            self._show,
        )
        title = kit.toolbar(kit.filler(kit.heading("Who matched")), self.ids)
        self.layout = kit.card(title, self._counts, self._matched, self._keep, self._has, self._left_out, self._remark)
        self.bind(self.layout, visible=lambda: flow.review.account is not None)

    def _is_keeping(self) -> bool:
        return bool(self.state.draft and self.state.draft.rest.get("incomplete") == KEEP)

    def _has_gaps(self) -> bool:
        account = self.state.review.account
        return bool(self.state.draft) and (self._is_keeping() or bool(account and account.who_has_what.rows))

    def _set_keeping(self, keep: bool) -> None:
        if draft := self.state.draft:
            draft.rest["incomplete"] = KEEP if keep else DROP
            self.state.edited()

    def _open(self, row: int) -> None:
        """A click on a reason lists all its IDs, and another closes the list."""
        self._left_out.selected = -1 if row == self._left_out.selected else row
        self.state.changed()

    def _show(self, account: Account, named: bool, opened: int) -> None:
        matched = account.matched(named)
        brief, full = account.left_out(named, FIRST_IDS), account.left_out(named, MOST_IDS)
        notes = [f"{count:,} {what}" for what, count in account.table_counts.items()]
        self._counts.text = "; ".join([matched.title, *notes]) + "."
        self._matched.show(Grid(["Modality", *matched.header[1:]], matched.rows) if matched.rows else None)
        has = account.who_has_what
        self._has.show(Grid([has.title, *has.header[1:]], has.rows) if has.rows else None)
        rows = [full.rows[n] if n == opened else row for n, row in enumerate(brief.rows)]
        self._left_out.show(Grid(["Left out", *brief.header[1:]], rows) if rows else None)
        cut = "Click a row for all its IDs." if brief.rows != full.rows else ""
        unused = " Some files in the folder are not used: see the note beside." if self.state.findings.notes else ""
        self._remark.text = (cut if rows else "Everyone in these modalities is kept.") + unused
