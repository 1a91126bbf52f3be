"""What the training data look like, in summaries, so that nobody far outside them is given a probability."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.analysis.workspace import covariates_of, groups_of
from smsma_viz.core.indexable import Indexable
from smsma_viz.core.privacy import LEAST_GROUP, people_of, rare_features
from smsma_viz.modalities.source import Reduced
from smsma_viz.model.fitted import Model
from smsma_viz.study.cohort import Cohort

LEAST_SUBJECTS = 2 * LEAST_GROUP
MOST_FEATURES = 2000
MOST_SUBJECTS = 1000
N_FOLDS = 5
EXTREME = 3.0  # a feature's scale puts its five most extreme training values within this many units, on average
TAIL_SHARE = 0.05
LEAST_RATIO = 2.0  # no limit is nearer than this multiple of the median subject's departure
LEAST_LIMITS = (2.5, 0.0, 8.0)  # for each of a block's departures
COVARIATE_LIMIT = 4.5


@dataclass(frozen=True)
class Yardstick:
    """The centre and scale of some features, each of which varies in at least five training subjects."""

    features: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, values: Indexable, features: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> Self:
        """`values` is features x stored subjects, here and below; `groups` is by stored subject."""
        known = values[np.ix_(features, rows)].astype(float)
        varies = np.fmax.reduce(known, axis=1) > np.fmin.reduce(known, axis=1)
        varies &= ~rare_features(known, np.arange(len(rows)), people_of(groups[rows]))
        known = known[varies]
        centre = np.nanmean(known, axis=1)
        deviations = np.nan_to_num(np.abs(known - centre[:, None]))
        # Skewed measures, rare flags and lesions lie many standard deviations out in perfectly good data.
        extreme = np.sort(deviations, axis=1)[:, -LEAST_GROUP:].mean(axis=1)
        return cls(features[varies], centre, np.maximum(np.nanstd(known, axis=1), extreme / EXTREME))

    def standardise(self, values: Indexable, rows: np.ndarray) -> np.ndarray:
        """Subjects x these features; a missing value is at the centre."""
        standard = (values[np.ix_(self.features, rows)].T - self.centre) / self.scale
        return np.where(np.isnan(standard), 0, standard)

    def contrast(self, names: list[str], subject: np.ndarray, place: int) -> str:
        """One subject's value beside the average, for the feature at this place."""
        feature = self.features[place]
        return f"{names[feature]} is {subject[feature]:.6g}, where the study's average is {self.centre[place]:.4g}"

    def departures(self, values: Indexable, rows: np.ndarray, weighted: np.ndarray) -> np.ndarray:
        """Subjects x 3: the distance from the centre, the same at any overall level, and the worst weighted feature."""
        standard, pattern = self.standardise(values, rows), self.centre / self.scale
        distance = np.linalg.norm(standard, axis=1) / np.sqrt(max(len(pattern), 1))
        shape = np.linalg.norm(_unit(standard + pattern) - _unit(pattern), axis=1)
        worst = np.abs(standard[:, np.isin(self.features, weighted)]).max(axis=1, initial=0)
        return np.column_stack([distance, shape, worst])


@dataclass(frozen=True)
class BlockRange:
    yardstick: Yardstick
    limits: np.ndarray
    """For each of the yardstick's departures."""

    @classmethod
    def learn(cls, values: Indexable, weighted: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> Self:
        """Limits come from held-out subjects, as those who set a yardstick lie nearer to it than newcomers do."""
        features = np.union1d(thinned(np.arange(len(values)), MOST_FEATURES), thinned(weighted, MOST_FEATURES))
        folds = np.unique(groups[rows], return_inverse=True)[1] % N_FOLDS
        held_out = []
        for fold in range(N_FOLDS):
            yardstick = Yardstick.learn(values, features, rows[folds != fold], groups)
            held_out.append(yardstick.departures(values, rows[folds == fold], weighted))
        logs = np.sort(np.log(np.vstack(held_out) + np.finfo(float).eps), axis=0)
        tail = logs[-max(LEAST_GROUP, round(TAIL_SHARE * len(rows))) :].mean(axis=0)
        middle = np.median(logs, axis=0)
        # As far past the tail as the tail is past the median: a skewed cohort gets wide limits.
        limits = np.exp(middle + np.maximum(2 * (tail - middle), np.log(LEAST_RATIO)))
        return cls(
            Yardstick.learn(values, features, rows, groups), _leeway(len(rows)) * np.maximum(limits, LEAST_LIMITS)
        )

    def faults(self, name: str, block: Reduced, rows: np.ndarray, weighted: np.ndarray) -> Iterator[tuple[int, str]]:
        """The rows that pass a limit, each with a sentence."""
        space, values = block.space, block.values
        batches = np.array_split(rows, len(rows) // MOST_SUBJECTS + 1)
        beyond = np.vstack([self.yardstick.departures(values, batch, weighted) for batch in batches]) > self.limits
        for row in rows[beyond.any(axis=1)]:
            fault = f"The {name} {space.item} is far unlike the study's"
            if space.names:
                size = np.abs(self.yardstick.standardise(values, np.array([row]))[0])
                fault += f": {self.yardstick.contrast(space.names, values[:, row], int(size.argmax()))}"
            yield int(row), f"{fault}. {space.remedy}"


@dataclass(frozen=True)
class Ranges:
    """The limits of a model's blocks and covariates. No figure in it is one subject's value."""

    blocks: dict[str, BlockRange]
    covariates: Yardstick
    covariate_limit: float

    @classmethod
    def learn(cls, model: Model, cohort: Cohort, rows: np.ndarray) -> Self | None:
        """From the training `rows`; None if they are too few to show what is normal."""
        groups = groups_of(cohort)
        # All, or at most half: were only a few left out, these means and the model's would together give theirs.
        ordered = rows[np.argsort(groups[rows], kind="stable")]
        having = {name: ordered[block.has[ordered]] for name, block in cohort.blocks.items()}
        some = {name: each[:: math.ceil(len(each) / MOST_SUBJECTS) or 1] for name, each in having.items()}
        if min(len(np.unique(groups[each])) for each in some.values()) < LEAST_SUBJECTS:
            return None
        blocks = {
            name: BlockRange.learn(block.values, model.blocks[name].scaler.features, some[name], groups)
            for name, block in cohort.blocks.items()
        }
        space = cohort.covariate_space
        numeric = [number for number, name in enumerate(space.names) if name in space.columns] if space else []
        covariates = Yardstick.learn(covariates_of(cohort).T, np.array(numeric, int), rows, groups)
        return cls(blocks, covariates, _leeway(len(rows)) * COVARIATE_LIMIT)

    def faults(self, model: Model, cohort: Cohort, rows: np.ndarray) -> dict[int, str]:
        """What is off about each of the cohort's `rows` that is far outside the training data."""
        found = list(self._covariate_faults(cohort, rows))
        for name, block in cohort.blocks.items():
            found += self.blocks[name].faults(name, block, rows[block.has[rows]], model.blocks[name].scaler.features)
        sentences = defaultdict(list)
        for row, sentence in dict.fromkeys(found):
            sentences[row].append(sentence)
        return {row: " ".join(each) for row, each in sorted(sentences.items())}

    def _covariate_faults(self, cohort: Cohort, rows: np.ndarray) -> Iterator[tuple[int, str]]:
        if (space := cohort.covariate_space) is None:
            return
        values = covariates_of(cohort).T
        who, places = np.nonzero(np.abs(self.covariates.standardise(values, rows)) > self.covariate_limit)
        for row, place in zip(rows[who], places, strict=True):
            if space.names[self.covariates.features[place]] in space.components:
                yield int(row), "This person's ancestry is far from that of the study's subjects."
            else:
                contrast = self.covariates.contrast(space.names, values[:, row], int(place))
                yield int(row), f"A covariate is far outside the study's range: {contrast}."


def thinned(indices: np.ndarray, most: int) -> np.ndarray:
    """At most this many, evenly spaced."""
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)]


def _leeway(n_subjects: int) -> float:
    """A factor on every limit, as few subjects show little of what is normal."""
    return 1 + LEAST_SUBJECTS / n_subjects


def _unit(vectors: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.divide(vectors, length, out=np.zeros_like(vectors), where=length > 0)
