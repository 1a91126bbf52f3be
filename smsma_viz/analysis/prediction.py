"""New people, scored by a fitted model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from smsma_viz.analysis.agreement import both_have_cases, check_blocks, check_case, coded_as
from smsma_viz.analysis.new_sites import harmonised
from smsma_viz.analysis.roster import SAME, recognised
from smsma_viz.analysis.solution import Solution
from smsma_viz.analysis.tables import score_table
from smsma_viz.analysis.workspace import REVEALED, covariates_of
from smsma_viz.core.errors import InputError, counted, listing, unknown
from smsma_viz.core.indexable import Indexable
from smsma_viz.core.progress import Progress
from smsma_viz.evaluation.baselines import OVERALL
from smsma_viz.evaluation.combination import SidePredictor, by_blocks_had, only_from
from smsma_viz.evaluation.ladder import COMBINED
from smsma_viz.evaluation.readouts import side_scores
from smsma_viz.model.fitted import Model
from smsma_viz.model.regression import Reconstruction
from smsma_viz.model.settings import Side
from smsma_viz.study.cohort import Cohort
from smsma_viz.study.incomplete import LACKING
from smsma_viz.study.study import Study
from smsma_viz.targets.logistic import Logistic, probability
from smsma_viz.targets.target import Leaning

UNREVEALED = "in the test set, which has not been revealed"


@dataclass(frozen=True)
class Contributions:
    """`baseline`, every feature's contribution and the `others` add up to `logit`."""

    logit: float
    """Of several groups, the log odds of the likeliest against the next; of an event, the log hazard ratio."""
    baseline: float
    """The log odds of someone with average features."""
    features: dict[str, np.ndarray]
    """By block, a value per feature."""
    leaning: Leaning
    """What is explained, in words."""
    others: dict[str, float] = field(default_factory=dict)
    """What predicts beside the features, such as ``"lesion volume"``."""

    @property
    def probability(self) -> float:
        return float(probability(np.array(self.logit)))


@dataclass(frozen=True, eq=False)
class Scored:
    """Some `rows` of a cohort that is in the result's features, less the result's test set unless it is revealed."""

    result: Solution
    cohort: Cohort
    rows: np.ndarray
    reveal: bool = False
    _harmonised: dict[tuple[int, str], Indexable] = field(default_factory=dict, repr=False)
    """By model and block. They are of the whole cohort, so any of its rows share them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", self.rows[~self.withheld[self.rows]])

    @classmethod
    def of(cls, result: Solution, study: Study, progress: Progress | None, reveal: bool = False) -> Self:
        if not isinstance(study, Study):
            raise InputError(f"Expected a Study of the new people, not {type(study).__name__}.")
        if result.origin and result.origin.study is study:
            cohort = study.cohort()
        else:
            check_blocks(result, study)
            keep = any(LACKING in counts for counts in result.about.counts.values())
            cohort = study.project(result.spaces, result.covariate_space, progress, keep)
            check_case(result.about, cohort)
            cohort = coded_as(result, cohort)
        scored = cls(result, cohort, np.arange(len(cohort.subjects)), reveal)
        if not len(scored.rows):
            raise InputError(
                "These people are, or may include, the model's test set, which has not been revealed. Once the "
                "settings are final, use `sv.reveal`, or predict with reveal=True (--reveal)."
            )
        if reveal and result.origin and scored.in_test_set.any():
            result.origin.workspace.note_tried(result.settings, REVEALED)
        return scored

    @cached_property
    def withheld(self) -> np.ndarray:
        """For each of the cohort's subjects, whether they must stay unseen."""
        if self.reveal or self.result.findings.test is not None:
            return np.zeros(len(self.cohort.subjects), bool)
        return self.in_test_set

    @cached_property
    def in_test_set(self) -> np.ndarray:
        """For each of the cohort's subjects. Where a file does not name its test set, it is judged by the counts."""
        about, size = self.result.about, len(self.cohort.subjects)
        if not about.n_set_aside:
            return np.zeros(size, bool)
        if roster := self.result.details.roster:
            return roster.find(self.cohort)[1]
        if not self._knows_fitted:
            return np.full(size, size == about.n_subjects + about.n_set_aside)
        fitted = Scored(self.result, self.cohort, np.arange(size), reveal=True).was_fitted
        return ~fitted & (fitted.sum() > about.n_subjects / 2)

    @cached_property
    def refused(self) -> dict[str, str]:
        """Who is too far outside the training data for a score, and what is off."""
        ranges = self.result.details.ranges
        faults = ranges.faults(self.result.model, self.cohort, self.rows) if ranges else {}
        return {self.cohort.subjects[row]: fault for row, fault in faults.items()}

    def accepted(self) -> Self:
        """Without those who are refused."""
        return replace(self, rows=self.rows[[each not in self.refused for each in self.subjects]])

    @property
    def dropped(self) -> dict[str, str]:
        """Who has no score, and why."""
        reason = UNREVEALED if self.result.details.roster else f"possibly {UNREVEALED}"
        return self.cohort.dropped | {self.cohort.subjects[row]: reason for row in np.flatnonzero(self.withheld)}

    @property
    def subjects(self) -> list[str]:
        return [self.cohort.subjects[row] for row in self.rows]

    @cached_property
    def names(self) -> dict[Side, list[str]]:
        """The blocks that any of these people have, for each side that has some. Y comes last."""
        model = self.result.model
        at_hand = [name for name, block in self.cohort.blocks.items() if block.has[self.rows].any()]
        present = {side: [name for name in model.names(side) if name in at_hand] for side in model.sides}
        return {side: names for side, names in present.items() if names}

    def alike(self) -> Iterator[tuple[np.ndarray, Self]]:
        """The people who have the same blocks, and their places among these."""
        blocks = self.cohort.blocks
        for places, _ in by_blocks_had(
            np.column_stack([each.has[self.rows] for each in blocks.values()]), list(blocks)
        ):
            yield places, self if len(places) == len(self.rows) else replace(self, rows=self.rows[places])

    @property
    def whole_sides(self) -> list[Side]:
        return [side for side, names in self.names.items() if names == self.result.model.names(side)]

    @property
    def main_side(self) -> Side:
        return list(self.names)[-1]

    @cached_property
    def projections(self) -> dict[str, np.ndarray]:
        return self._projected(self.result.model)

    def _projected(self, model: Model) -> dict[str, np.ndarray]:
        values = {name: self._values(model, name) for name in chain(*self.names.values())}
        return model.project(values, covariates_of(self.cohort), self.rows)

    def _values(self, model: Model, name: str) -> Indexable:
        cohort, ranges, key = self.cohort, self.result.details.ranges, (id(model), name)
        if not cohort.new_sites:
            return cohort.blocks[name].values
        if key not in self._harmonised:
            refused = ranges.faults(self.result.model, cohort, np.concatenate(cohort.new_sites)) if ranges else {}
            self._harmonised[key] = harmonised(model, cohort, name, refused)
        return self._harmonised[key]

    @cached_property
    def design(self) -> np.ndarray:
        return self.result.model.design.columns(covariates_of(self.cohort)[self.rows])

    @cached_property
    def was_fitted(self) -> np.ndarray:
        """For each row, whether the model learned from that person, as far as the result can tell."""
        if roster := self.result.details.roster:
            return roster.find(self.cohort)[0][self.rows]
        people, whole = self.result.people, self.whole_sides
        if people is None or not whole:
            # Without their scores, only the training subjects as a whole can be told: by means of exactly 0.
            scores = np.hstack(list(self.projections.values()))
            is_all = len(scores) == self.result.about.n_subjects
            return np.full(len(scores), is_all and (np.abs(scores.mean(0)) <= SAME * scores.std(0)).all())
        then = np.column_stack([people.scores[side][:, 0] for side in whole])
        now = np.column_stack([self.scores(side)[:, 0] for side in whole])
        return recognised(people.subjects, then, self.subjects, now)

    @property
    def _knows_fitted(self) -> bool:
        return bool(self.result.details.roster or (self.result.people and self.whole_sides))

    def unseen(self) -> Self:
        """Without those whom the model learned from."""
        return replace(self, rows=self.rows[~self.was_fitted]) if self.was_fitted.any() else self

    def scores(self, side: Side) -> np.ndarray:
        """From this side's blocks alone."""
        return side_scores(self.result.model, self.projections, self.names[side])

    def predictors(self, side: Side) -> Mapping[str, SidePredictor]:
        return self.result.predictors(self.names[side])

    def terms(self, predictor: SidePredictor) -> np.ndarray:
        return predictor.terms(self.result.model, self.projections, self.design)

    def table(self, prevalence: float | None = None) -> pd.DataFrame:
        parts = sorted((each for _, each in self.alike()), key=lambda each: -len(each.projections))
        table = pd.concat([each._table(prevalence) for each in parts]).loc[self.subjects]
        table.loc[list(self.refused)] = np.nan
        table.attrs = {
            "blocks": self.names[self.main_side],
            "counts": {name: block.counts for name, block in self.cohort.blocks.items()},
            "dropped": self.dropped,
            "refused": self.refused,
            "notes": self.notes,
        }
        return table

    def _table(self, prevalence: float | None) -> pd.DataFrame:
        """For people who all have the same blocks."""
        result, offset = self.result, prevalence_offset(self.result, prevalence)
        at_prevalence = self.design if prevalence is None else self._design_at_no_site()

        def columns(model: Model, predictors: Mapping[str, SidePredictor], moved: np.ndarray) -> dict[str, np.ndarray]:
            found, projections = dict[str, np.ndarray](), self._projected(model)
            for each in predictors.values():
                assert model.outcome
                is_moved = isinstance(each.readout, Logistic)
                readout, design = (each.readout.shifted(offset), moved) if is_moved else (each.readout, self.design)
                found |= readout.columns(each.terms(model, projections, design), model.outcome, each.removed(design))
            return found

        found = columns(result.model, self.predictors(self.main_side), self.design)
        if result.combines and (direct := result.details.direct):
            combined = columns(direct, result.predictors(list(chain(*self.names.values())), True), at_prevalence)
            found |= {f"{COMBINED}_{name}": values for name, values in combined.items()}
        scores = {str(side): each for side, each in result.model.scores(self.projections).items()}
        return score_table(scores, self.subjects).assign(**found)

    def _design_at_no_site(self) -> np.ndarray:
        """A stated prevalence takes the place of the share of cases that each site happened to recruit."""
        covariates, space, design = (
            covariates_of(self.cohort)[self.rows],
            self.result.covariate_space,
            self.result.model.design,
        )
        return design.columns(np.where(space.is_site, design.mean, covariates)) if space else self.design

    @property
    def notes(self) -> list[str]:
        """What the scores had to do without."""
        about, cohort = self.result.about, self.cohort
        notes = list(cohort.remarks)
        if absent := [name for name in self.result.blocks() if name not in cohort.blocks]:
            notes.append(f"The model also has {listing(absent)}, which these people lack.")
        if any(not block.has.all() for block in cohort.blocks.values()):
            notes.append("Those who lack a block are scored from the others.")
        if both_have_cases(about, cohort) and (case_name := cohort.two_groups.case_name) != about.case_name:
            notes.append(f"Here a case is {case_name}; for the model it was {about.case_name}.")
        spaces = [cohort.covariate_space, *(block.space for block in cohort.blocks.values())]
        if unnamed := [column for space in spaces if space for column in space.withheld_columns()]:
            notes.append(
                f"The model does not name the rare values of {listing(unnamed)}, so an unknown value there is taken "
                "for one of them: check the spelling."
            )
        if self.result.details.ranges is None:
            notes.append("This model holds no training ranges, so a wrong scan or value would go unnoticed.")
        return notes

    def account(self, subjects: bool = False) -> list[str]:
        """Who was scored from what; `subjects` names those who were refused or left out."""
        who = counted(len(self.rows) - len(self.refused), "person", "people")
        lines = [f"Scored {who} from {listing(self.names[self.main_side])}. For research use only."]
        if self.refused:
            lines.append(f"Gave no score to {len(self.refused):,}, whose data lie far outside the study's.")
        if subjects:
            lines += [f"{subject}: {fault}" for subject, fault in self.refused.items()]
        lines += self.notes
        for name, block in self.cohort.blocks.items():
            if counts := [f"{what} {count:,}" for what, count in block.counts.items() if count]:
                lines.append(f"{name}: {'; '.join(counts)}.")
        if n_fitted := self.was_fitted.sum():
            lines.append(f"The model was fitted on {n_fitted:,} of them, so their results flatter it and test nothing.")
        elif self.cohort.targets and not self._knows_fitted:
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
        # A predicted lesion must owe nothing to the true one's volume.
        scores = side_scores(model, only_from(model, self.projections, self.design, self.names["x"]), self.names["x"])
        predicted = reconstruction.predict(scores, model.design.known_from(self.design, self.names["x"]))
        predicted[~np.all([self.cohort.blocks[name].has[self.rows] for name in self.names["x"]], axis=0)] = np.nan
        return predicted

    def only(self, subject: str) -> Self:
        subject = str(subject)
        if subject in self.dropped:
            raise InputError(f"Subject {subject!r} has no score: {self.dropped[subject]}.")
        if subject not in self.subjects:
            raise InputError(unknown("subject", subject, self.subjects))
        one = replace(self, rows=self.rows[[self.subjects.index(subject)]], reveal=True)
        if one.refused:
            raise InputError(f"Subject {subject!r} has no score. {one.refused[subject]}")
        return one

    def contributions(self, subject: str) -> Contributions:
        model, one = self.result.model, self.only(subject)
        predictor = next(iter(one.predictors(one.main_side).values()), None)
        if not predictor or not (leaning := predictor.readout.leaning(terms := one.terms(predictor)[0])):
            raise InputError("This model has no outcome, so there is no prediction to explain.")
        features, design = {}, model.design.known_from(one.design, predictor.blocks)
        for names, slopes in predictor.parts(leaning.slopes):
            for name, rotation in model.rotations(names).items():
                block, values = model.blocks[name], self._values(model, name)
                chunks = block.scaler.chunks(values, one.rows, design)
                standardised = np.concatenate([np.zeros(0), *(chunk[:, 0] for _, chunk in chunks)])
                features[name] = block.full(standardised * (rotation @ slopes))
        logit, baseline = leaning.baseline + float(terms @ leaning.slopes), leaning.baseline
        rest = logit - baseline - sum(each.sum() for each in features.values())
        has_overall = model.design.of_blocks(predictor.blocks).any()
        return Contributions(logit, baseline, features, leaning, {OVERALL: rest} if has_overall else {})


def prevalence_offset(result: Solution, prevalence: float | None) -> float:
    """What turns the log odds at the study's share of cases into those at this one."""
    if prevalence is None:
        return 0.0
    if not isinstance(result.headline, Logistic):
        raise InputError("A prevalence needs a model of cases against controls.")
    if not isinstance(prevalence, Real) or not 0 < prevalence < 1:
        raise InputError(f"prevalence must be a share between 0 and 1, such as 0.15, not {prevalence!r}.")
    return float(np.log(prevalence / (1 - prevalence) * result.about.n_controls / result.about.n_cases))
