"""The hemisphere in a region's name."""

import re

SIDES = {"l": "left", "lh": "left", "left": "left", "r": "right", "rh": "right", "right": "right"}
SIDE_HEADINGS = ("side", "hemisphere", "hemi")


def split_side(name: str) -> tuple[str, str]:
    """``Hippocampus_L`` and ``Left-Hippocampus`` give ``("Hippocampus", "left")``. The side may be ``""``."""
    words = re.split(r"[\s_.-]+", name)
    marks = [word for word in words if word.lower() in SIDES]
    if len(marks) != 1 or len(words) == 1:
        return name, ""
    return " ".join(word for word in words if word not in marks), SIDES[marks[0].lower()]


def sided(name: str, side: str) -> str:
    return f"{name} ({side})" if side else name
