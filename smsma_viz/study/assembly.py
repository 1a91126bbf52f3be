"""Reduces the matched subjects' blocks and lines everything up as a cohort."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.memory import available_memory, release_freed_memory
from smsma_viz.core.packed import Packed
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.source import Reduced
from smsma_viz.modalities.space import Space
from smsma_viz.study import cache
from smsma_viz.study.clinical import blaming
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.incomplete import blank, check_each_block, padded
from smsma_viz.study.matching import Match, Matching, check_enough

ROOM_TO_WORK = 0.25
"""As a share of the blocks, which are held only once."""
MOVED_AT_ONCE = 1 << 18


def check_memory(matching: Matching) -> dict[str, int]:
    """The bytes that each block will take, estimated from headers; or an error if they cannot fit."""
    needed = {}
    for name, match in matching.matches.items():
        with blaming(match.block.key):
            needed[name] = match.block.source.memory(len(matching.subjects))
    total = sum(needed.values()) * (1 + ROOM_TO_WORK)
    free = available_memory()
    if total > free:
        blocks = listing(f"{name} {size / 1e9:,.1f} GB" for name, size in needed.items())
        raise InputError(
            f"This study needs about {total / 1e9:,.1f} GB of memory ({blocks}, and room to work), but "
            f"{free / 1e9:,.1f} GB is free. Use a wider knot spacing, a mask, fewer SNPs or a larger machine.",
            matching.matches[max(needed, key=needed.__getitem__)].block.key,
        )
    return needed


def assemble(matching: Matching, fewest: int, progress: Progress, spaces: dict[str, Space] | None = None) -> Cohort:
    """The cohort but for its covariates; with `spaces`, in the features of an earlier study."""
    blocks, reasons = _reduce_blocks(matching, progress, spaces)
    dropped = {
        subject: "; ".join(f"{name}: {reason}" for name, reason in by_block.items())
        for subject, by_block in reasons.items()
        if not matching.keeps_incomplete or len(by_block) == len(matching.matches)
    }
    subjects, dropped = [subject for subject in matching.subjects if subject not in dropped], matching.dropped | dropped
    check_enough(subjects, dropped, fewest)
    sides: dict[str, dict[str, Reduced]] = {"x": {}, "y": {}}
    having = {name: [each for each in subjects if name not in reasons.get(each, ())] for name in matching.matches}
    if spaces is None:
        check_each_block(matching, {name: len(each) for name, each in having.items()})
    for name, match in matching.matches.items():
        if having[name]:  # The block is popped, to free it.
            sides[match.block.side][name] = padded(_aligned(blocks.pop(name), match, having[name]), subjects)
    clinical = matching.clinical
    codes = pd.factorize(matching.groups[clinical.rows(subjects)])[0]
    groups = codes if codes.max() + 1 < len(subjects) else None
    frame, targets = clinical.frame.loc[subjects], clinical.targets(subjects)
    return Cohort(subjects, sides["x"], sides["y"], frame, targets, groups=groups, dropped=dropped)


def _reduce_blocks(
    matching: Matching, progress: Progress, spaces: dict[str, Space] | None
) -> tuple[dict[str, Reduced], dict[str, dict[str, str]]]:
    """Each block in its own labels; and by subject, the blocks that they lack or that turned them away, and why."""
    needed = check_memory(matching)
    blocks = {}
    reasons: dict[str, dict[str, str]] = defaultdict(dict)
    # The largest block comes last, so that the others' working memory is not added to it.
    for name in sorted(needed, key=needed.__getitem__):
        match = matching.matches[name]
        source, labels = match.block.source, _labels(match, matching.subjects)
        for subject in matching.subjects:
            if subject not in match.labels:
                reasons[subject][name] = "absent"
        if not labels:
            continue

        def named(step: str, done: int, total: int, name: str = name) -> None:
            progress(f"{name}: {step}", done, total)

        with blaming(match.block.key, f"Block {name!r}: "):
            if spaces is not None:
                if not isinstance(spaces[name], source.space_type):
                    raise InputError(f"the model was fitted on {spaces[name].kind} here, not on {source.key}.")
                block = source.project(labels, spaces[name], named)
            elif not source.is_cached:
                block = source.reduce(labels, named)
            else:
                block = cache.reduced(source, labels, named)
                release_freed_memory()
        blocks[name] = block
        turned_away = block.dropped | dict.fromkeys(blank(block) if matching.keeps_incomplete else (), "no values")
        for subject in matching.subjects:
            if (label := match.labels.get(subject)) in turned_away:
                reasons[subject][name] = turned_away[label]
    return blocks, reasons


def _labels(match: Match, subjects: list[str]) -> list[str]:
    return list(dict.fromkeys(match.labels[subject] for subject in subjects if subject in match.labels))


def _aligned(block: Reduced, match: Match, subjects: list[str]) -> Reduced:
    wanted = [match.labels[subject] for subject in subjects]
    if wanted == block.labels:
        return replace(block, labels=subjects)
    order = pd.Index(block.labels).get_indexer(wanted)
    quality = {name: np.asarray(measure)[order] for name, measure in block.quality.items()}
    reread = partial(_reread_columns, block.reread, order) if block.reread else None
    return replace(block, values=_columns(block.values, order), labels=subjects, quality=quality, reread=reread)


def _reread_columns(reread: Callable[[], np.ndarray | Packed], order: np.ndarray) -> np.ndarray | Packed:
    return _columns(reread(), order)


def _columns(values: np.ndarray | Packed, order: np.ndarray) -> np.ndarray | Packed:
    """``values[:, order]``, written over `values` where it fits, as a block can take half of the memory."""
    if isinstance(values, Packed):
        return values.of_subjects(order)
    if len(order) > values.shape[1] or not values.flags.writeable:
        return values.take(order, axis=1)
    chosen = values.reshape(-1)[: len(values) * len(order)].reshape(len(values), len(order))
    step = max(MOVED_AT_ONCE // len(order), 1)
    for start in range(0, len(values), step):
        chosen[start : start + step] = values[start : start + step].take(order, axis=1)
    return chosen
