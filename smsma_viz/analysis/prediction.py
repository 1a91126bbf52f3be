"""New people, scored by a fitted model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.analysis.result import Live, Result
from smsma_viz.analysis.tables import score_table
from smsma_viz.analysis.workspace import REVEALED, covariates_of
from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.readout import side_scores
from smsma_viz.model.logistic import probability
from smsma_viz.model.regression import Reconstruction
from smsma_viz.model.settings import Side
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.study import Study

SAME_SCORE = 1e-3  # in standard deviations
MOSTLY = 0.9
UNREVEALED = "in the test set, which has not been revealed"


@dataclass(frozen=True)
class Contributions:
    """`baseline` and every feature's contribution add up to `logit`."""

    logit: float
    baseline: float
    """The log odds of someone with average features."""
    features: dict[str, np.ndarray]
    """By block, a value per feature."""

    @property
    def probability(self) -> float:
        return float(probability(np.array(self.logit)))


@dataclass(frozen=True, eq=False)
class Scored:
    """Some `rows` of a cohort that is in the result's features, less the result's test set unless it is revealed."""

    result: Result
    cohort: Cohort
    rows: np.ndarray
    reveal: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", self.rows[~self.withheld[self.rows]])

    @classmethod
    def of(cls, result: Result, study: Study, progress: Progress | None, reveal: bool = False) -> Self:
        if not isinstance(study, Study):
            raise InputError(f"Expected a Study of the new people, not {type(study).__name__}.")
        if getattr(result.origin, "study", None) is study:
            cohort = study.cohort()
        else:
            cohort = study.project(result.spaces, result.covariate_space, progress)
        scored = cls(result, cohort, np.arange(len(cohort.subjects)), reveal)
        if not len(scored.rows):
            raise InputError(
                "These people are, or may include, the model's test set, which has not been revealed. Once the "
                "settings are final, use `sv.reveal`, or predict with reveal=True (--reveal)."
            )
        if reveal and isinstance(result.origin, Live) and scored.in_test_set().any():
            result.origin.workspace.note_tried(result.settings, REVEALED)
        return scored

    @cached_property
    def withheld(self) -> np.ndarray:
        """For each of the cohort's subjects, whether they must stay unseen."""
        if self.reveal or self.result.findings.test is not None:
            return np.zeros(len(self.cohort.subjects), bool)
        return self.in_test_set()

    def in_test_set(self) -> np.ndarray:
        """For each of the cohort's subjects. A saved file does not name its test set, so there it errs toward yes."""
        result, about, size = self.result, self.result.about, len(self.cohort.subjects)
        if not about.n_set_aside:
            return np.zeros(size, bool)
        everyone = Scored(result, self.cohort, np.arange(size), reveal=True)
        if isinstance(live := result.origin, Live):
            aside = Scored(result, live.cohort, live.test_rows, reveal=True)
            then, now = (
                np.hstack([each.projections[name] for name in self.cohort.blocks]) for each in (aside, everyone)
            )
            return _recognised(aside.subjects, then, everyone.subjects, now)
        if result.people is None or not self.whole_sides:
            return np.full(size, size == about.n_subjects + about.n_set_aside)
        return ~everyone.was_fitted & everyone.was_fitted.any()

    @property
    def dropped(self) -> dict[str, str]:
        """Who has no score, and why."""
        reason = UNREVEALED if isinstance(self.result.origin, Live) else f"possibly {UNREVEALED}"
        return self.cohort.dropped | {self.cohort.subjects[row]: reason for row in np.flatnonzero(self.withheld)}

    @property
    def subjects(self) -> list[str]:
        return [self.cohort.subjects[row] for row in self.rows]

    @cached_property
    def names(self) -> dict[Side, list[str]]:
        """The blocks at hand, for each side that has some. Y comes last."""
        model = self.result.model
        present = {side: [name for name in model.names(side) if name in self.cohort.blocks] for side in model.sides}
        return {side: names for side, names in present.items() if names}

    @property
    def whole_sides(self) -> list[Side]:
        return [side for side, names in self.names.items() if names == self.result.model.names(side)]

    @property
    def main_side(self) -> Side:
        return list(self.names)[-1]

    @cached_property
    def projections(self) -> dict[str, np.ndarray]:
        values = {name: block.values for name, block in self.cohort.blocks.items()}
        return self.result.model.project(values, covariates_of(self.cohort), self.rows)

    @cached_property
    def design(self) -> np.ndarray:
        return self.result.model.design.columns(covariates_of(self.cohort)[self.rows])

    @cached_property
    def was_fitted(self) -> np.ndarray:
        """For each row, whether the model learned from that person, as far as the result can tell."""
        people, whole = self.result.people, self.whole_sides
        if people is None or not whole:
            # Without their scores, only the training subjects as a whole can be told: by means of exactly 0.
            scores = np.hstack(list(self.projections.values()))
            is_all = len(scores) == self.result.about.n_subjects
            return np.full(len(scores), is_all and (np.abs(scores.mean(0)) <= SAME_SCORE * scores.std(0)).all())
        then = np.column_stack([people.scores[side][:, 0] for side in whole])
        now = np.column_stack([self.scores(side)[:, 0] for side in whole])
        return _recognised(people.subjects, then, self.subjects, now)

    def unseen(self) -> Self:
        """Without those whom the model learned from."""
        return replace(self, rows=self.rows[~self.was_fitted]) if self.was_fitted.any() else self

    def scores(self, side: Side) -> np.ndarray:
        """From this side's blocks alone."""
        return side_scores(self.result.model, self.projections, self.names[side])

    def logit(self, side: Side) -> np.ndarray | None:
        logistic = self.result.readout(self.names[side]).diagnosis
        return None if logistic is None else logistic.logit(self.scores(side))

    def standard_outcome(self, side: Side) -> np.ndarray:
        """Adjusted and scaled, as the fit saw it."""
        return self.scores(side) @ self.result.readout(self.names[side]).outcome_slopes

    def table(self) -> pd.DataFrame:
        model = self.result.model
        table = score_table({str(side): each for side, each in model.scores(self.projections).items()}, self.subjects)
        if (logit := self.logit(self.main_side)) is not None:
            table["probability"] = probability(logit)
        if (scaler := model.outcome) and np.isfinite(scaler.scale):
            table["outcome"] = (
                self.standard_outcome(self.main_side) * scaler.scale + scaler.centre + self.design @ scaler.slopes
            )
        counts = {name: block.counts for name, block in self.cohort.blocks.items()}
        table.attrs = {"blocks": self.names[self.main_side], "counts": counts, "dropped": self.dropped}
        return table

    def account(self, subjects: bool = False) -> list[str]:
        """Who was scored from what; `subjects` names those who were left out."""
        who = "1 person" if len(self.rows) == 1 else f"{len(self.rows):,} people"
        lines = [f"Scored {who} from {listing(self.names[self.main_side])}. For research use only."]
        for name, block in self.cohort.blocks.items():
            if counts := [f"{what} {count:,}" for what, count in block.counts.items() if count]:
                lines.append(f"{name}: {'; '.join(counts)}.")
        if n_fitted := self.was_fitted.sum():
            lines.append(f"The model was fitted on {n_fitted:,} of them, so their results flatter it and test nothing.")
        elif self.cohort.diagnosis is not None and (self.result.people is None or not self.whole_sides):
            lines.append("Anyone whom the model was fitted on cannot be recognised here: leave them out yourself.")
        if dropped := self.dropped:
            reasons = (
                [f"{subject} ({reason})" for subject, reason in dropped.items()] if subjects else set(dropped.values())
            )
            lines.append(f"Left out {len(dropped):,}: {listing(reasons)}.")
        return lines

    def features(self, block: str) -> np.ndarray:
        model = self.result.model
        if block not in model.names("y"):
            raise InputError(unknown("Y block", block, model.names("y")))
        if not model.names("x") or self.names.get("x") != model.names("x"):
            raise InputError(
                f"Predicting {block!r} needs every X block: {listing(model.names('x')) or 'there is none'}."
            )
        reconstruction = Reconstruction.learn(self.result.live("Predicting a block").fit, block)
        return reconstruction.predict(self.scores("x"), self.design)

    def only(self, subject: str) -> Self:
        subject = str(subject)
        if subject in self.dropped:
            raise InputError(f"Subject {subject!r} has no score: {self.dropped[subject]}.")
        if subject not in self.subjects:
            raise InputError(unknown("subject", subject, self.subjects))
        return replace(self, rows=self.rows[[self.subjects.index(subject)]], reveal=True)

    def contributions(self, subject: str) -> Contributions:
        model, names, one = self.result.model, self.names[self.main_side], self.only(subject)
        if (logistic := self.result.readout(names).diagnosis) is None:
            raise InputError("This model has no diagnosis, so there are no log odds to explain.")
        features = {}
        for name, rotation in model.rotations(names).items():
            block, values = model.blocks[name], self.cohort.blocks[name].values
            chunks = block.scaler.chunks(values, one.rows, one.design)
            standardised = np.concatenate([np.zeros(0), *(chunk[:, 0] for _, chunk in chunks)])
            features[name] = block.full(standardised * (rotation @ logistic.slopes))
        baseline = float(logistic.logit(np.zeros(model.n_components)))
        return Contributions(float(logistic.logit(one.scores(self.main_side)[0])), baseline, features)


def _recognised(known: list[str], then: np.ndarray, subjects: list[str], now: np.ndarray) -> np.ndarray:
    """Which `subjects` are `known`. Two cohorts may number their people alike, so their scores must agree too."""
    places = pd.Index(known).get_indexer(subjects)
    shared = places >= 0
    agree = (np.abs(now - then[places]) <= SAME_SCORE * np.sqrt((then**2).mean(axis=0))).all(axis=1)
    return shared & bool(then.any() and agree[shared].sum() >= MOSTLY * shared.sum())
