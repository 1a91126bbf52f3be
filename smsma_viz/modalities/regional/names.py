"""What a column stands for, from its name as FreeSurfer's table tools and ENIGMA's scripts write it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from smsma_viz.modalities.surfaces.desikan import REGIONS

SIDE_WORDS = {"left": ("left", "lh", "l"), "right": ("right", "rh", "r")}
MEASURES = {
    **dict.fromkeys(["thickness", "thickavg", "thick"], "thickness"),
    **dict.fromkeys(["area", "surfavg", "surfarea"], "area"),
    **dict.fromkeys(["volume", "grayvol", "vol"], "volume"),
    **{name: name for name in ("thicknessstd", "meancurv", "gauscurv", "foldind", "curvind")},
}
CORTICAL, SUBCORTICAL = "cortical", "subcortical"
"""The measure of a cortical column that names none, and that of aseg's structures."""
SIZES = ("area", "volume", SUBCORTICAL)
"""The measures that grow with the head."""
STRUCTURES = {
    "Lateral ventricle": ("lateralventricle", "latvent"),
    "Inferior lateral ventricle": ("inflatvent",),
    "Cerebellum white matter": ("cerebellumwhitematter",),
    "Cerebellum gray matter": ("cerebellumcortex",),
    "Thalamus": ("thalamus", "thalamusproper", "thal"),
    "Caudate": ("caudate", "caud"),
    "Putamen": ("putamen", "put"),
    "Pallidum": ("pallidum", "pal"),
    "Hippocampus": ("hippocampus", "hippo"),
    "Amygdala": ("amygdala", "amyg"),
    "Accumbens area": ("accumbensarea", "accumbens", "accumb"),
    "Ventral diencephalon": ("ventraldc",),
    "Choroid plexus": ("choroidplexus",),
}
MIDLINE_STRUCTURES = {
    "Third ventricle": ("3rdventricle", "x3rdventricle"),  # R puts an X before a digit
    "Fourth ventricle": ("4thventricle", "x4thventricle"),
    "Brainstem": ("brainstem",),
    "Optic chiasm": ("opticchiasm",),
    "White-matter hypointensities": ("wmhypointensities",),
    "CSF": ("csf",),
    **{
        f"Corpus callosum, {part}": (f"cc{part.replace('-', '')}",)
        for part in ("posterior", "mid-posterior", "central", "mid-anterior", "anterior")
    },
}
HEAD_SIZE = re.compile(r"etiv|icv|tiv|(estimatedtotal)?intracranialvol(ume)?")
NO_REGION = re.compile(
    r"([lr]h?|left|right)?((mean)?thickness|(white)?surfarea|numvert|cortexvol|(cortical|cerebral)whitemattervol"
    r"|surfaceholes|vessel)(thickness|area|volume)?|((left|right)(non)?|non)wmhypointensities"
    r"|(brainseg|supratentorial|mask|subcortgray|totalgray|ventriclechoroid)vol\w*|x?5thventricle"
)
"""Totals, and labels of aseg that are no anatomical structure."""
FEWEST_REGIONS = 5


class Measured(NamedTuple):
    name: str
    side: str
    measure: str


def spelling(name: str) -> str:
    """A name apart from case and punctuation, which R, SPSS and MATLAB each change in their own way."""
    return re.sub(r"[\W_]", "", name.casefold())


def spellings(name: str, side: str) -> list[str]:
    """With the side before or after it."""
    key, words = spelling(name), SIDE_WORDS.get(side, ("",))
    return [each for word in words for each in (word + key, key + word, f"ctx{word}{key}")]


def measured(stems: dict[str, Measured]) -> dict[str, Measured]:
    """By spelling: these regions as they are, and followed by the name of a measure."""
    endings = MEASURES.items()
    return {stem + end: each._replace(measure=what) for stem, each in stems.items() for end, what in endings} | stems


def _freesurfer() -> dict[str, Measured]:
    cortex = {
        stem: Measured(name, side, CORTICAL)
        for key, name in REGIONS.items()
        for side in SIDE_WORDS
        for stem in spellings(key, side)
    }
    structures = {
        stem + ending: Measured(name, side, SUBCORTICAL)
        for names, sides in ((STRUCTURES, SIDE_WORDS), (MIDLINE_STRUCTURES, [""]))
        for name, keys in names.items()
        for side in sides
        for key in keys
        for stem in spellings(key, side)
        for ending in ("", "volume", "vol")
    }
    return measured(cortex) | structures


FREESURFER = _freesurfer()


def recognise(columns: Iterable[str], known: dict[str, Measured] = FREESURFER) -> dict[str, Measured]:
    return {column: known[key] for column in columns if (key := spelling(column)) in known}


def is_head_size(column: str) -> bool:
    return bool(HEAD_SIZE.fullmatch(spelling(column)))


def is_no_region(column: str) -> bool:
    return is_head_size(column) or bool(NO_REGION.fullmatch(spelling(column)))


def are_regions(columns: Iterable[str]) -> bool:
    """Whether these are mostly FreeSurfer's regions, apart from its totals."""
    names = [column for column in columns if not is_no_region(column)]
    return len(recognise(names)) >= max(FEWEST_REGIONS, len(names) / 2)


def qualified(id_column: str, columns: Iterable[str]) -> dict[str, str]:
    """Each column's full name. With --parcid-only, only the heading of the IDs tells the side and the measure."""
    found = re.fullmatch(r"([lr]h)\.\S+\.(\w+)", id_column)
    return {name: f"{found[1]}_{name}_{found[2]}" if found and name in REGIONS else name for name in columns}
