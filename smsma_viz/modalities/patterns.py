"""File name patterns such as ``mri/smwc1{subject}.nii.gz``: the files they match, and the patterns in a folder."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

from smsma_viz.core.errors import InputError, listing

SUBJECT = "{subject}"
ADNI_ID = r"\d{3}_S_\d{4,5}"
MOST_WILDCARDS = 12
MOST_FILES_SEARCHED = 200_000
# SPM and CAT12 mark a normalised tissue map with letters and the tissue's digit, right against the ID: smwp1, wc2.
TISSUE_PREFIX = re.compile(r"(s\d{0,2})?m?0?wr?[pc][0-6]")
# Other normalised images get a letter for each step: s for smoothed, w for warped, r for realigned and so on.
STEP_PREFIX = r"(s\d{0,2})?m?0?w[acfjmru]{0,3}"
SET_ASIDE = re.compile(r"exclu|fail|reject|discard|backup|(?<![a-z])(bad|old)(?![a-z])", re.IGNORECASE)
NEARLY_ALL = 0.8

Sets = dict[str, set[tuple[str, str]]]
"""By pattern, less its ending: each file's subject and ending."""


@dataclass(frozen=True)
class FileType:
    noun: str
    endings: tuple[str, ...]
    """Among them ``""``, if a pattern may name files with any ending."""
    first_part: Callable[[Path], Path] = Path
    """The file that stands for several, such as the header of a pair."""

    def ending(self, name: str) -> str:
        """As it is spelled in `name`."""
        return next((name[len(name) - len(each) :] for each in self.endings if name.lower().endswith(each)), "")


ANY_FILE = FileType("file", ("",))


def match_pattern(pattern: Path, kind: FileType) -> dict[str, Path]:
    """Each subject's file, sorted by subject."""
    found = files_by_subject(pattern, kind)
    if not found:
        raise InputError(f"No {kind.noun} matches {pattern}. Check the folder, the name and its ending.")
    repeated = [f"{subject} ({listing(sorted(paths), 3)})" for subject, paths in found.items() if len(paths) > 1]
    if repeated:
        raise InputError(
            f"{pattern} matches more than one {kind.noun} for a subject: {listing(repeated)}. "
            "Spell out more of the name, such as its prefix or the session, or move the extra files away, "
            "so that each subject has one."
        )
    return {subject: paths.pop() for subject, paths in found.items()}


def files_by_subject(pattern: Path, kind: FileType) -> dict[str, set[Path]]:
    text = pattern.as_posix()
    # Either half finds a pair, so that a missing half is noticed. A final .* is the ending, never part of the ID.
    endings = kind.endings if text.endswith(".*") else (".hdr", ".img")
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
        if match and path.name.lower().endswith(kind.endings) and not path.is_dir():
            found[match["subject"]].add(kind.first_part(path))
    return dict(sorted(found.items()))


def _expression(pieces: list[str], subject: str, endings: tuple[str, ...]) -> re.Pattern[str]:
    special = {SUBJECT: "(?P=subject)", "\0": f"(?i:{'|'.join(map(re.escape, endings))})"}
    terms = [special.get(piece, "[^/]*?") if place % 2 else re.escape(piece) for place, piece in enumerate(pieces)]
    terms[pieces.index(SUBJECT)] = f"(?P<subject>{subject})"
    return re.compile("".join(terms), re.IGNORECASE if os.name == "nt" else 0)


def find_patterns(files: Iterable[Path], folder: Path, kind: FileType, ids: Collection[str] = ()) -> dict[Path, int]:
    """Patterns for the sets of two or more of these files, with their numbers of subjects, largest first.

    `ids` are IDs known from elsewhere, which help to tell where a name's ID begins and ends.
    """
    headers = {kind.first_part(path) for path in files if path.name.lower().endswith(kind.endings)}
    images = sorted(path.relative_to(folder).as_posix() for path in headers)
    known = {label.casefold() for label in ids}
    stems = {found[1] for label in known if (found := re.match(r"([a-z]+)[_-]?\d", label))}
    readings = [_readings(image.removesuffix(kind.ending(image)), known, stems) for image in images]
    votes = Counter(pattern for options in readings for pattern, _ in options[:-1])
    sets: Sets = defaultdict(set)
    for image, options in zip(images, readings, strict=True):
        shared = [option for option in options[:-1] if votes[option[0]] > 1]
        pattern, subject = max(shared, key=lambda option: votes[option[0]], default=options[-1])
        sets[pattern].add((subject, kind.ending(image)))
    sets = _joined(sets, _any_run, partial(_none_has, 1))
    sets = _joined(sets, _any_session, partial(_none_has, NEARLY_ALL))
    sets = _joined(sets, lambda pattern: _any_run(_any_session(pattern)), partial(_none_has, NEARLY_ALL))
    for depth in range(max((pattern.count("/") for pattern in sets), default=0)):
        sets = _joined(sets, partial(_any_folder, depth), partial(_are_groups, known))
    sizes = {}
    for pattern, members in sets.items():
        subjects, endings = map(set, zip(*members, strict=True))
        sizes[folder / (pattern + (min(endings) if len(endings) == 1 else ".*"))] = len(subjects)
    return {pattern: size for pattern, size in sorted(sizes.items(), key=lambda item: (-item[1], item[0])) if size > 1}


def _joined(sets: Sets, widen: Callable[[str], str], belong: Callable[[dict[str, set[str]]], bool]) -> Sets:
    """Join the sets that `widen` gives one pattern, if they `belong` together, judged from each one's subjects."""
    alike: dict[str, Sets] = defaultdict(dict)
    for pattern, files in sets.items():
        alike[widen(pattern)][pattern] = files
    joined: Sets = {}
    for wide, members in alike.items():
        subjects = {pattern: {subject for subject, _ in files} for pattern, files in members.items()}
        joined |= {wide: set().union(*members.values())} if len(members) > 1 and belong(subjects) else members
    return joined


def _any_run(pattern: str) -> str:
    """BIDS numbers the runs only of those who had several, so a name without a run is widened too."""
    before_run = r"(sub-\{subject\}(?:_(?:ses|task|trc|acq|ce|rec|dir)-[^_/]+)*)(?:_run-\d+)?(?=[^/]*$)"
    return re.sub(r"\*+", "*", re.sub(before_run, r"\1*", pattern))


def _any_session(pattern: str) -> str:
    """Sessions may be named by their day, and ADNI and OASIS name the steps that each scan went through."""
    pattern = re.sub(r"(?<![^\W_])ses-[^\W_]+\*?", "ses-*", pattern)
    pattern = re.sub(r"(?<=\{subject\}_MR_)[^/]*\*|(?<=_mpr_n)\d", "*", pattern)
    return re.sub(r"(?<=\{subject\}/)[^/]+(?=/\*/)", "*", pattern)


def _any_folder(depth: int, pattern: str) -> str:
    *folders, name = pattern.split("/")
    return "/".join([*("*" if at == depth and SUBJECT not in each else each for at, each in enumerate(folders)), name])


def _are_apart(subjects: dict[str, set[str]]) -> bool:
    return sum(map(len, subjects.values())) == len(set().union(*subjects.values()))


def _none_has(share: float, subjects: dict[str, set[str]]) -> bool:
    """Whether no set could stand for the rest. If some people then have two images, the error asks which to use."""
    return _are_apart(subjects) or max(map(len, subjects.values())) < share * len(set().union(*subjects.values()))


def _are_groups(known: set[str], subjects: dict[str, set[str]]) -> bool:
    """Folders of different people, such as patients and controls or sites, and not of masks or rejected scans."""

    def form(name: str) -> str:  # gm01 and pet01 may be one person; AD01 and CN01 are two, if a table lists both
        return "known" if name.casefold() in known else re.sub(r"\d", "0", name)

    alike = set.intersection(*(set(map(form, each)) for each in subjects.values()))
    several = all(len(each) > 1 for each in subjects.values())
    return bool(alike) and several and _are_apart(subjects) and not any(map(SET_ASIDE.search, subjects))


def list_files(folder: Path) -> list[Path]:
    """The files under `folder`, shallow ones first, but none that is hidden, behind a link or one of Excel's locks."""
    found: list[Path] = []
    n_seen = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        n_seen += len(folders) + len(names)
        if n_seen > MOST_FILES_SEARCHED:
            raise InputError(f"{folder} holds more than {MOST_FILES_SEARCHED:,} files. Pick a folder inside it.")
        found += (Path(parent, name) for name in names if not name.startswith((".", "~$")))
    return sorted(found, key=lambda path: (len(path.parts), path))


def _prefix(name: str, stems: set[str]) -> str:
    """What SPM put before the ID. `stems` are the letters with which known IDs begin."""
    if tissue := TISSUE_PREFIX.match(name):
        return tissue[0]
    cuts = [cut for cut in range(len(name)) if re.fullmatch(STEP_PREFIX, name[:cut])]
    for cut in [0, *cuts]:
        if re.split("[^a-z]", name[cut:].casefold())[0] in stems:
            return name[:cut]
    return name[: cuts[-1]] if cuts and re.match(r"[A-Z\d]", name[cuts[-1] :]) else ""


def _readings(image: str, known: set[str], stems: set[str]) -> list[tuple[str, str]]:
    """Patterns that could have given this name (less its ending), each with its ID. The last is the last resort."""
    folders, slash, name = image.rpartition("/")
    prefix = _prefix(name, stems)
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
    spans = combinations(re.finditer(r"[^\W_]+", text), 2)
    if whole := [run for first, last in spans if (run := text[first.start() : last.end()]).casefold() in known]:
        subject = max(whole, key=len)  # an ID of several words, such as OAS1_0001_MR1
        return [(pattern(subject), subject)]
    words = dict.fromkeys([*re.findall(r"[^\W_]+", text), *filter(None, folders.split("/"))])
    return [*((pattern(word), word) for word in words), (folders + slash + prefix + SUBJECT, name)]


def session_of(name: str) -> str:
    """The BIDS session that a pattern or a scan's name ends in, such as ``ses-2`` or ``ses-*``; else nothing."""
    sessions = re.findall(r"(?<![^\W_])ses-(?:[^\W_]+|\*)", name)
    return sessions[-1] if sessions else ""
