"""Held-out results in steps and bins that are each of enough people to be shared."""

import math
from dataclasses import replace

import numpy as np

from smsma_viz.analysis.ledger import Findings
from smsma_viz.analysis.records import About, Evaluation
from smsma_viz.core.privacy import LEAST_GROUP, MOST_VISITS
from smsma_viz.evaluation.held_out import Performance
from smsma_viz.evaluation.metrics import Curve

CUTOFF_STEPS = 20


def coarse_findings(findings: Findings, about: About) -> Findings:
    visits = about.n_subjects / about.n_groups
    least = math.ceil(LEAST_GROUP * visits) if visits <= MOST_VISITS else LEAST_GROUP  # in rows
    if tuning := findings.tuning:  # A fold may be one person.
        trials = [replace(t, scored=replace(t.scored, by_fold=t.scored.by_fold[:0])) for t in tuning.trials]
        tuning = replace(tuning, trials=trials)
    held_out = (findings.evaluation, findings.compared, findings.test)
    evaluation, compared, test = (each and _evaluation(each, least) for each in held_out)
    return replace(findings, evaluation=evaluation, compared=compared, test=test, tuning=tuning)


def _evaluation(evaluation: Evaluation, least: int) -> Evaluation:
    def coarse(performance: Performance) -> Performance:
        if evaluation.n_subjects < least:
            return Performance({}, {}, np.zeros(0), {}, {})
        curves = {
            name: _curve(curve, least)
            for name, curve in performance.curves.items()
            if round(curve.cases[-1] + curve.controls[-1]) >= least
        }
        trends = {name: _trend(rows, evaluation.n_subjects, least) for name, rows in performance.trends.items()}
        return replace(performance, curves=curves, trends=trends)

    baselines = evaluation.baselines and coarse(evaluation.baselines)
    return replace(evaluation, model=coarse(evaluation.model), baselines=baselines)


def _runs(counts: np.ndarray, least: int) -> list[np.ndarray]:
    """Neighbouring places, in runs whose counts each reach `least`."""
    ends, total = [], 0.0
    for place, count in enumerate(counts, 1):
        total += count
        if total >= least:
            ends.append(place)
            total = 0
    return np.split(np.arange(len(counts)), ends[:-1])


def _curve(curve: Curve, least: int) -> Curve:
    """At full detail, the cut-offs are people's probabilities, and the steps their diagnoses."""
    cutoffs = np.floor(curve.cutoffs * CUTOFF_STEPS) / CUTOFF_STEPS
    steps = np.flatnonzero(np.r_[np.diff(cutoffs) < 0, True])
    kept = [steps[run[-1]] for run in _runs(np.diff((curve.cases + curve.controls)[steps], prepend=0), least)]
    means, counts = curve.calibration[:, :2], curve.calibration[:, 2]
    bins = [(*np.average(means[run], 0, counts[run]), counts[run].sum()) for run in _runs(counts, least)]
    return Curve(curve.auc, cutoffs[kept], curve.cases[kept], curve.controls[kept], np.array(bins))


def _trend(rows: np.ndarray, n_subjects: int, least: int) -> np.ndarray:
    runs = _runs(np.full(len(rows), n_subjects // len(rows)), least)
    return np.array([(*rows[run, :2].mean(axis=0), np.linalg.norm(rows[run, 2]) / len(run)) for run in runs])
