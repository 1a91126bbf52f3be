"""File name patterns such as ``mri/smwc1{subject}.nii.gz``: the files they match, and the patterns in a folder."""

import glob
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from smsma_viz.core.errors import InputError, listing
from smsma_viz.modalities.volumes.image_file import SUFFIXES, image_suffix, parts

SUBJECT = "{subject}"
ADNI_ID = r"\d{3}_S_\d{4,5}"
MOST_WILDCARDS = 12
MOST_FILES_SEARCHED = 200_000
# SPM and CAT12 mark a normalised tissue map with letters and the tissue's digit, right against the ID: smwp1, wc2.
TISSUE_PREFIX = re.compile(r"(s\d{0,2})?m?0?wr?[pc][0-6]")


def match_pattern(pattern: Path) -> dict[str, Path]:
    """Each subject's file, sorted by subject. A .hdr and .img pair is given by its header."""
    text = pattern.as_posix()
    # Either half finds a pair, so that a missing half is noticed. A final .* is the ending, never part of the ID.
    endings = SUFFIXES if text.endswith(".*") else (".hdr", ".img")
    text = re.sub(r"\.(hdr|img|\*)$", "\0", text)
    pieces = re.split(r"(\{subject\}|\*+|\0)", text)
    if len(pieces) // 2 > MOST_WILDCARDS:
        raise InputError(f"{pattern} has more than {MOST_WILDCARDS} wildcards. Spell out more of the name.")
    wildcards = "".join("*" if place % 2 else glob.escape(piece) for place, piece in enumerate(pieces))
    # An ADNI ID holds underscores, so it is tried whole before the shortest text that fits.
    readings = [_expression(pieces, subject, endings) for subject in (ADNI_ID, r"[^/_.]+", r"[^/]+?")]
    found: dict[str, set[Path]] = defaultdict(set)
    for path in map(Path, glob.glob(wildcards)):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        match = next(filter(None, (reading.fullmatch(path.as_posix()) for reading in readings)), None)
        if match and image_suffix(path.name) and not path.is_dir():
            found[match["subject"]].add(parts(path)[0])
    if not found:
        raise InputError(f"No image matches {pattern}. Check the folder, the name and its ending.")
    repeated = [
        f"{subject} ({listing(sorted(paths), 3)})" for subject, paths in sorted(found.items()) if len(paths) > 1
    ]
    if repeated:
        raise InputError(
            f"{pattern} matches more than one image for a subject: {listing(repeated)}. "
            "Spell out more of the name, such as its prefix or the session, so that each subject has one."
        )
    return {subject: paths.pop() for subject, paths in sorted(found.items())}


def _expression(pieces: list[str], subject: str, endings: tuple[str, ...]) -> re.Pattern[str]:
    special = {SUBJECT: "(?P=subject)", "\0": f"(?i:{'|'.join(map(re.escape, endings))})"}
    terms = [special.get(piece, "[^/]*?") if place % 2 else re.escape(piece) for place, piece in enumerate(pieces)]
    terms[pieces.index(SUBJECT)] = f"(?P<subject>{subject})"
    return re.compile("".join(terms), re.IGNORECASE if os.name == "nt" else 0)


def find_patterns(folder: Path) -> dict[Path, int]:
    """Patterns for the sets of two or more images under `folder`, with their numbers of subjects, largest first.

    Hidden files, and folders behind symbolic links, are passed over.
    """
    images = _images_under(folder)
    readings = [_readings(image) for image in images]
    votes = Counter(pattern for options in readings for pattern, _ in options[:-1])
    subjects: dict[str, set[str]] = defaultdict(set)
    endings: dict[str, set[str]] = defaultdict(set)
    for image, options in zip(images, readings, strict=True):
        shared = [option for option in options[:-1] if votes[option[0]] > 1]
        pattern, subject = max(shared, key=lambda option: votes[option[0]], default=options[-1])
        subjects[pattern].add(subject)
        endings[pattern].add(image_suffix(image))
    return {
        folder / (pattern + (min(endings[pattern]) if len(endings[pattern]) == 1 else ".*")): len(found)
        for pattern, found in sorted(subjects.items(), key=lambda item: (-len(item[1]), item[0]))
        if len(found) > 1
    }


def _images_under(folder: Path) -> list[str]:
    images, n_seen = set(), 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        n_seen += len(folders) + len(names)
        if n_seen > MOST_FILES_SEARCHED:
            raise InputError(f"{folder} holds more than {MOST_FILES_SEARCHED:,} files. Pick a folder inside it.")
        visible = (Path(parent, name) for name in names if image_suffix(name) and not name.startswith("."))
        images |= {parts(path)[0].relative_to(folder).as_posix() for path in visible}
    return sorted(images)


def _readings(image: str) -> list[tuple[str, str]]:
    """Patterns (less the ending) that could have named this file, each with its ID. The last is the last resort."""
    folders, slash, name = image.removesuffix(image_suffix(image)).rpartition("/")
    prefix = found[0] if (found := TISSUE_PREFIX.match(name)) else ""
    name = name.removeprefix(prefix)

    def pattern(subject: str, before: str = "(?<![^\\W_])") -> str:
        whole = re.compile(before + re.escape(subject) + r"(?![^\W_])")
        return whole.sub(SUBJECT, folders) + slash + prefix + whole.sub(SUBJECT, name)

    text = f"{folders}/{name}"
    if adni := re.search(ADNI_ID, text):
        # ADNI's names also carry dates and series numbers, which differ from one scan to the next.
        return [(re.sub(r"\d{4}[\d_.-]*\d|\d{4}", "*", pattern(adni[0], "")), adni[0])]
    if bids := re.search(r"sub-([^\W_]+)", text):
        return [(pattern(bids[1], "(?<=sub-)"), bids[1])]
    words = dict.fromkeys([*re.findall(r"[^\W_]+", text), *filter(None, folders.split("/"))])
    return [*((pattern(word), word) for word in words), (folders + slash + prefix + SUBJECT, name)]
