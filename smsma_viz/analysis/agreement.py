"""Whether a new study means by its names what the model's did."""

from dataclasses import replace

from smsma_viz.analysis.records import About
from smsma_viz.analysis.solution import Solution
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.modalities.source import Source
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.study import Study
from smsma_viz.tables.cells import level_key


def check_blocks(result: Solution, study: Study) -> None:
    """Refuse a block that the model lacks while one of the model's is wanting: it is likely misnamed."""
    for side, sources in (("x", study.x), ("y", study.y)):
        for name, source in sources.items():
            # Genotypes may be there for ancestry alone.
            rivals = result.blocks(source.space_type.kind if isinstance(source, Source) and source.is_genetic else None)
            if name not in result.spaces and set(rivals) - {*study.x, *study.y}:
                problem = unknown("block", name, result.blocks())
                raise InputError(f"{problem} Name it as the model does, or leave it out.", f"{side}.{name}")


def coded_as(result: Solution, cohort: Cohort) -> Cohort:
    """With the groups numbered as the model's, whichever of them these people are in."""
    readouts = result.readouts()
    coded = {
        name: each.coded_as(readouts[name], level_key) for name, each in cohort.targets.items() if name in readouts
    }
    return replace(cohort, targets=cohort.targets | coded)


def both_have_cases(about: About, cohort: Cohort) -> bool:
    return bool(about.n_cases and cohort.two_groups.n_cases)


def check_case(about: About, cohort: Cohort) -> None:
    """Refuse a cohort whose cases were the model's controls, or the reverse."""
    if not both_have_cases(about, cohort):
        return
    new = cohort.two_groups
    opposites = ((new.case_name, about.control_name), (new.control_name, about.case_name))
    if any(_levels(here) & _levels(there) for here, there in opposites):
        raise InputError(
            f"The model tells {about.case_name} (cases) from {about.control_name} (controls), but this study's cases "
            f"are {new.case_name} and its controls {new.control_name or 'nobody'}. "
            "Set `case` and `control` as the model's, and recode the column if its codes mean something else.",
            "clinical.case",
        )


def _levels(class_name: str) -> set[tuple[str, str]]:
    """Of ``AD or MCI``, or of ``DX = 1 or 2``: a number means something only with its column."""
    column, _, levels = class_name.rpartition(" = ")
    return {(column.casefold(), level_key(level)) for level in levels.split(" or ")}
