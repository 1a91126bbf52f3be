"""The proposed groups, once it is known who has the data."""

from contextlib import suppress

from smsma_viz.core.errors import InputError
from smsma_viz.discovery.draft import Draft
from smsma_viz.discovery.roles import guess_classes
from smsma_viz.study.config import study_arguments
from smsma_viz.study.study import Study


def settle_groups(draft: Draft) -> None:
    """A table often lists groups that were never scanned, so several groups are guessed again from those who match."""
    if "levels" not in draft.clinical:
        return
    others = {key: value for key, value in draft.clinical.items() if key not in ("diagnosis", "levels")}
    with suppress(InputError):  # the review names what is at fault
        matching = Study(**study_arguments(draft.document() | {"clinical": others}, draft.folder)).matching()
        cells = matching.clinical.frame.loc[matching.subjects, draft.clinical["diagnosis"]]
        classes = guess_classes(cells)
        draft.clinical = others | ({"diagnosis": cells.name} | classes if classes else {})
