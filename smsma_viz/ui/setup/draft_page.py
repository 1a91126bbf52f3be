"""The second page: the proposed study, to confirm or change."""

import panel_material_ui as mui

from smsma_viz.discovery.draft import Draft
from smsma_viz.discovery.proposal import PRESETS
from smsma_viz.ui import kit
from smsma_viz.ui.setup.clinical_card import ClinicalCard
from smsma_viz.ui.setup.flow import Flow
from smsma_viz.ui.setup.form import Form
from smsma_viz.ui.setup.matching_card import MatchingCard
from smsma_viz.ui.setup.modalities_card import ModalitiesCard


class DraftPage(Form):
    def __init__(self, flow: Flow, draft: Draft, matching: MatchingCard) -> None:
        super().__init__(flow, lambda: draft.rest)
        self.draft, presets = draft, {label: key for key, label in PRESETS.items()}
        preset = kit.field(mui.Select, "Start afresh from a preset", 180, 1, options=presets, value=draft.preset)
        self.bind(preset, lambda chosen: kit.soon(flow.apply_preset, chosen))
        first = kit.card(kit.row(self.text("Title of the study", "title", width=260, grow=2), preset))
        # A notebook is saved with what its widgets show, so the IDs follow the switch that shows them.
        out = self.text(
            "Subjects to leave out", "leave_out", _ids, value=lambda: ", ".join(self.table.get("leave_out", []))
        )
        out.placeholder = "Their IDs, with commas"
        last = kit.stack()
        self.follow(
            lambda: (matching.ids.value,), lambda named: kit.fill(last, *([kit.card(kit.row(out))] if named else []))
        )
        self.layout = kit.page(
            first, *map(self.add, [ModalitiesCard(flow, draft), ClinicalCard(flow, draft), matching]), last
        )


def _ids(typed: str) -> list[str]:
    return list(filter(None, map(str.strip, typed.replace(";", ",").split(","))))
