"""What a set of images is, judged from its name, and which sets to propose."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from smsma_viz.modalities.finder import Offer
from smsma_viz.modalities.patterns import STEP_PREFIX, SUBJECT, TISSUE_PREFIX, session_of
from smsma_viz.modalities.volumes.image_file import image_suffix
from smsma_viz.modalities.volumes.voxel_grid import VoxelGrid
from smsma_viz.tables.visits import in_time_order

MOST_PROPOSED = 3
TISSUES = {"1": "grey_matter", "2": "white_matter", "3": "csf"}
CAT12_MAPS = {"wm": "t1", "wj": "jacobian"}
PREFIX = re.compile(f"{TISSUE_PREFIX.pattern}|{STEP_PREFIX}")
# The first that fits names the set.
NAMES = {
    "lesions": "lesions?",
    "masks": "(brain)?masks?|dseg",
    "grey_matter": "gm",
    "white_matter": "wm",
    "csf": "csf",
    **{f"{tracer}_pet": f"(18f|11c)?{tracer}" for tracer in ("fdg", "av45", "av1451", "pib", "fbb", "amyloid", "tau")},
    "pet": "pet|suvr",
    **{name: name for name in ("fa", "md", "cbf", "alff", "reho", "flair")},
    "t1": "t1w?|mprage",
    "t2": "t2w?",
}
ANATOMY = ["grey_matter", "t1", "white_matter", "t2", "flair", "csf", "jacobian"]
"""Views of one structural scan, of which only the first is proposed."""


@dataclass(frozen=True)
class ImageOffer(Offer):
    grid: VoxelGrid | None = None
    """Set for images that seem to be single volumes on one grid."""


def image_name(pattern: str, folder: Path) -> str:
    """A name for the block, such as ``grey_matter`` for ``mri/smwc1{subject}.nii``."""
    path = PurePosixPath(pattern.removeprefix(f"{folder.as_posix()}/"))
    stem = path.name.removesuffix(image_suffix(path.name))
    if prefix := TISSUE_PREFIX.match(stem):
        return TISSUES.get(prefix[0][-1], "tissue")
    if mapped := re.match(r"(?:s\d{0,2})?(w[mj])(\{|sub-|[A-Z])", stem):
        return CAT12_MAPS[mapped[1]]
    folders = [] if path.is_absolute() else [part for part in path.parent.parts if not re.search(r"[*{]", part)]
    for text in (stem, "/".join(folders)):
        for name, words in NAMES.items():
            if re.search(f"(?<![a-z])(s?wr?)?({words})(?![a-z])", text.lower()):  # SPM prefixes its steps
                return name
    own = re.sub(r"[\W_]+", "_", re.sub(rf"(sub-)?{re.escape(SUBJECT)}", "", stem)).strip("_")
    return (folders[-1] if folders else own or "images")[:40]


def choose_images(offers: list[ImageOffer], folder: Path, people: list[str], bids: bool) -> list[ImageOffer]:
    """One set for each modality, leaving out masks, sets that are not normalised, and those of few subjects."""
    names = {id(offer): image_name(offer.table["images"], folder) for offer in offers}
    sizes = {id(offer): offer.n_among(people) for offer in offers}
    if not any(sizes.values()):
        sizes = {id(offer): offer.n_subjects for offer in offers}
    chosen = [offer for offer in offers if names[id(offer)] != "masks"]
    chosen = [offer for offer in chosen if sizes[id(offer)]]
    chosen = [offer for offer in chosen if offer.grid] or chosen[:1]
    if bids:
        chosen = [offer for offer in chosen if re.search("space-(MNI|Ixi)", offer.table["images"])] or chosen
    chosen = [offer for offer in chosen if offer.grid and offer.grid.looks_like_mni()] or chosen
    most = max((sizes[id(offer)] for offer in chosen), default=0)
    sessions = ["", *in_time_order(sorted({session_of(offer.table["images"]) for offer in chosen}))]

    def preference(offer: ImageOffer) -> tuple[int, int, int, int, str]:
        name, prefix = names[id(offer)], PREFIX.match(PurePosixPath(offer.table["images"]).name)
        steps = len(prefix[0]) if prefix else 0  # smwp1 is mwp1 smoothed, and mwp1 is wp1 modulated
        session = sessions.index(session_of(offer.table["images"]))
        return ANATOMY.index(name) if name in ANATOMY else 1, -steps, session, -sizes[id(offer)], offer.table["images"]

    by_modality: dict[str, ImageOffer] = {}
    for offer in sorted(chosen, key=preference):
        if 2 * sizes[id(offer)] >= most:
            by_modality.setdefault("anatomy" if names[id(offer)] in ANATOMY else names[id(offer)], offer)
    return list(by_modality.values())[:MOST_PROPOSED]
