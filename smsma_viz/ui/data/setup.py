"""The second page: the proposed study, to confirm or change."""

from typing import Any

from smsma_viz.discovery.draft import Draft
from smsma_viz.discovery.proposal import PRESETS
from smsma_viz.ui import look
from smsma_viz.ui.data import form
from smsma_viz.ui.data.clinical import ClinicalCard
from smsma_viz.ui.data.flow import Flow, start
from smsma_viz.ui.data.modalities import ModalitiesCard
from smsma_viz.ui.data.subjects import MatchingCard


class SetupPage:
    def __init__(self, flow: Flow, draft: Draft, matching: MatchingCard) -> None:
        self.draft, self._flow = draft, flow
        self._form = form.Form(flow)
        title = self._form.bind(
            form.text("Title of the study", 260, 2),
            lambda: {"value": draft.rest.get("title", "")},
            lambda text: form.put(draft.rest, "title", text.strip()),
        )
        preset = form.select("Start afresh from a preset", 180)
        preset.param.update(form.labelled({label: key for key, label in PRESETS.items()}, draft.preset))
        preset.param.watch(self._apply_preset, "value")
        self._cards: list[Any] = [ModalitiesCard(flow, draft), ClinicalCard(flow, draft), matching]
        self.layout = look.stack(look.card(look.row(title, preset)), *(each.layout for each in self._cards), gap=16)

    def refresh(self) -> None:
        for each in [self._form, *self._cards]:
            each.refresh()

    def _apply_preset(self, event: Any) -> None:
        start(self._flow.apply_preset, event.new)
