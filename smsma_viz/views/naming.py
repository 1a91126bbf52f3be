"""Short names for the sides and the outcome, in place of X, Y and Z."""

from collections.abc import Sequence

from smsma_viz.analysis.solution import Solution
from smsma_viz.views.chart import shorten

LONGEST = 20
COMPOSITE = "composite of"


def side_label(result: Solution, side: str) -> str:
    first, *rest = (name for name, block in result.model.blocks.items() if block.side == side)
    whole = " + ".join([first, *rest])
    return shorten(whole, LONGEST) if len(whole) <= LONGEST or not rest else f"{shorten(first, 11)} + {len(rest)} more"


def outcome_label(result: Solution) -> str:
    name = result.about.outcome_name or f"the {next(reversed(result.readouts()), 'outcome')}"
    return "the outcome" if name.startswith(COMPOSITE) else shorten(name, LONGEST)


def in_a_sentence(outcome: str) -> str:
    return f"a {outcome}" if outcome.startswith(COMPOSITE) else outcome


def in_words(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
