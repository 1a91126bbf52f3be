"""Every kind of target, and one that the package has never heard of, from the fit to a saved file's predictions."""

from dataclasses import dataclass

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from smsma_viz.evaluation.criteria import LABELS, PREDICTIVE
from smsma_viz.evaluation.resampling import folds
from smsma_viz.study.clinical import Clinical
from smsma_viz.targets.binary import Binary
from smsma_viz.targets.continuous import Continuous
from smsma_viz.targets.groups import Groups
from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.registry import KINDS, readout_from_record
from smsma_viz.targets.survival import Survival
from smsma_viz.targets.target import Metrics, Readout, Target, array_in
from smsma_viz.views import performance
from tests.analysis.studies import study_of, tables

X, Y, CLINICAL = tables(n=90)


@dataclass(frozen=True)
class Votes(Readout):
    kind = "toy"
    weights: np.ndarray

    @property
    def slopes(self):
        return self.weights

    def maps(self, target):
        return {"high against low": self.weights[:, 2] - self.weights[:, 0]}

    def columns(self, scores, scaler, design):
        return {f"votes_{level}": column for level, column in enumerate(self.linear(scores).T)}

    @classmethod
    def from_record(cls, record):
        return cls(record["name"], array_in(record, "weights", -1, 3))


@dataclass(frozen=True)
class Accuracy(Metrics):
    kind, label, heading, chance = "toy", "accuracy", "Accuracy", 1 / 3

    @classmethod
    def from_record(cls, record):
        return cls(Estimate.from_record(record["estimate"]))


class Thirds(Target):
    """Three ordered groups, held and predicted as a column each."""

    readout, metrics, criterion, needs = Votes, Accuracy, ("accuracy", "Accuracy"), "three groups"

    def supervision(self, rows):
        return self.values[rows], np.arange(3.0)

    def strata(self):
        return self.values.argmax(axis=1)

    def calibrated(self, scores, slopes, held_out):
        return Votes(self.name, slopes)

    def learn(self, predictors):
        return Votes(self.name, np.linalg.lstsq(predictors, self.working_response())[0])

    def working_response(self):
        return self.values - self.values.mean(axis=0)

    def statistics(self, linear, counts):
        return counts @ (linear.argmax(axis=-1) == self.strata()) / counts.sum(axis=1)

    def measure(self, linear, actual, groups, cross_validated):
        share = np.mean([self.statistic(each) for each in linear])
        margin = 2 * (share * (1 - share) / len(groups)) ** 0.5
        return Accuracy(Estimate(share, share - margin, share + margin))

    def too_few(self, people):
        return None


EXAMPLES = {
    "binary": lambda score: Binary((score > 0).astype(float), "ill against well"),
    "continuous": lambda score: Continuous(score, "score"),
    "groups": lambda score: Groups(np.digitize(score, [-0.5, 0.5]) * 1.0, "stage", ("CN", "MCI", "AD")),
    "survival": lambda score: Survival(np.column_stack([np.exp(-score).clip(0, 2), score > -np.log(2)]), "death"),
    "toy": lambda score: Thirds(np.eye(3)[np.digitize(score, [-0.5, 0.5])], "thirds"),
}


@pytest.fixture(params=[*KINDS, "toy"])
def result(request, monkeypatch):
    def targets(clinical, subjects):
        return {"answer": EXAMPLES[request.param](clinical.frame.loc[subjects, "score"].to_numpy())}

    monkeypatch.setitem(KINDS, "toy", Thirds)
    monkeypatch.setattr(Clinical, "targets", targets)
    return sv.fit(study_of(X, Y, CLINICAL, slice(60), covariates=["age"]), n_components=2)


def test_a_target_goes_from_fit_to_a_saved_files_predictions(result, tmp_path):
    evaluation = sv.evaluate(result, n_folds=3, repeats=2, baselines=True)
    metrics, new = (
        evaluation.model.metrics["answer"]["y"],
        study_of(X, Y, CLINICAL, slice(60, None), covariates=["age"]),
    )
    assert metrics.estimate.low > metrics.chance
    assert evaluation.table.loc[["unsupervised", "ridge"], metrics.label.lower()].min() > metrics.chance
    assert str(metrics) in str(judge(result))
    assert any(metrics.label in label.text for label in performance.headline_chart(result, evaluation, True).labels)
    predicted = result.predict(new)
    assert predicted.shape[1] > 4 and predicted.notna().all(axis=None)

    for scores in (True, False):
        loaded = sv.load(sv.save(result, tmp_path / f"{scores}.smsma", scores))
        assert_frame_equal(loaded.predict(new), predicted)
        assert_frame_equal(loaded.findings.evaluation.table, evaluation.table)
        assert_frame_equal(loaded.weights("c"), result.weights("c"))
        assert loaded.weights("c")[list(loaded.summed_components)].any(axis=None)
        assert sv.validate(loaded, new).model.headline["y"].estimate.value > metrics.chance


def test_a_target_can_be_tuned_by(result, monkeypatch):
    kind = KINDS[result.headline.kind]
    name, label = kind.criterion
    monkeypatch.setitem(PREDICTIVE, name, kind)
    monkeypatch.setitem(LABELS, name, label)
    tuned = sv.tune(result.origin.study, name, ["n_components"], n_folds=3, n_components=2)
    assert kind.metrics.chance < tuned.findings.tuning.value <= 1


def test_folds_are_balanced_on_the_strata(result):
    problem = result.origin.problem
    strata = problem.targets["answer"].strata().astype(int)
    counts = [np.bincount(strata[rows], minlength=3) for rows in folds(problem, 4, np.random.default_rng(0))]
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_damaged_readout_is_refused(result):
    record = result.headline.to_record()
    for key in [key for key, value in record.items() if isinstance(value, np.ndarray)]:
        for damaged in (record[key].astype(str), record[key][None], None):
            with pytest.raises((TypeError, ValueError)):
                readout_from_record(record | {key: damaged})
