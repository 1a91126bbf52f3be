"""Errors that a user can act on, and the phrases they share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral

LARGEST_COUNT = 2**63 - 1
MOST_LISTED = 50


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy; the interfaces show it as it is.

    `field` is the study.toml key at fault, such as ``"clinical.outcome"`` or ``"y.mri"``, where one is known.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


def check_count(name: str, value: object, least: int, most: int = LARGEST_COUNT) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"from {least} to {most:,}" if most < LARGEST_COUNT else f"from {least} up"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def refuse(faults: Sequence[str], remedy: str = "", plural: str = "images") -> None:
    """Raise one `InputError` with a line for each file at fault, if there is any."""
    if not faults:
        return
    heading = [f"{len(faults):,} {plural} cannot be used:"] if len(faults) > 1 else []
    rest = [f"... and {len(faults) - MOST_LISTED:,} more."] if len(faults) > MOST_LISTED else []
    raise InputError("\n".join([*heading, *faults[:MOST_LISTED], *rest, remedy]).strip())


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items separated by commas, with a count in place of those past `most`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"1 {singular}" if count == 1 else f"{count:,} {plural or singular + 's'}"


def unknown(what: str, name: object, choices: Iterable[object]) -> str:
    """A message for a name that is not among the choices, with the nearest one."""
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} The choices are: {listing(by_folded.values()) or 'none'}."
