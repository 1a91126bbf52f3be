"""Which columns of a table name the centre or the scanner."""

import re

import pandas as pd

SITE_WORDS = (
    "sites?|cent(?:er|re|ro)s?|zentrum|standort|hospital|clinic|institution|institute|scanner|manufacturers?|vendor"
    "|station|device(?=serial)|field(?=strength)|fldstreng"
)
# All else that such a name may hold. Any other word, as in onset_site or tumour_centre, makes it something else.
OTHER_WORDS = (
    "id|name|code|no|nr|num|number|label|type|model|serial|strength|magnetic|info|study|trial|scan|scanning|imaging"
    "|acquisition|recruitment|recruiting|enrol+ment|assessment|data|collection|clinical|research|medical|testing|mri?"
    "|pet|uk|biobank|of|bl|l"
)
SITE_NAME = re.compile(f"(?:{OTHER_WORDS})*(?:{SITE_WORDS})(?:{OTHER_WORDS}|{SITE_WORDS})*")
ANATOMY = re.compile(
    "left|right|bilateral|bulbar|spinal|limbs?|arms?|legs?|frontal|temporal|parietal|occipital|insula|cerebell|thalam"
    "|brain ?stem|cortical|cortex|lobar|ganglia|ventric|cervical|thoracic|lumbar|anterior|posterior|^[amp]ca$",
    re.IGNORECASE,
)
LONGEST_NAME = 60


def site_columns(frame: pd.DataFrame) -> list[str]:
    """Those whose name says so, unless their values are measurements, parts of the body, or one for each row."""
    return [name for name in frame if _names_a_site(name) and _holds_sites(frame[name].dropna())]


def _names_a_site(name: str) -> bool:
    return len(name) <= LONGEST_NAME and bool(SITE_NAME.fullmatch(re.sub(r"[\W\d_]", "", name.casefold())))


def _holds_sites(cells: pd.Series) -> bool:
    levels = cells.unique()
    if len(levels) == len(cells) > 1:
        return False
    if cells.dtype.kind == "f":
        return bool((2 * levels % 1 == 0).all())  # codes, or a field strength of 1.5
    return 2 * sum(bool(ANATOMY.search(level)) for level in levels) < len(levels)
