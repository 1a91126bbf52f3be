"""Held-out results in steps and bins that are each of enough people to be shared."""

import math
from dataclasses import replace

import numpy as np

from smsma_viz.analysis.ledger import Findings
from smsma_viz.analysis.records import About, Evaluation
from smsma_viz.core.privacy import LEAST_GROUP, MOST_VISITS
from smsma_viz.evaluation.held_out import Performance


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
            return Performance({}, np.zeros(0), {})
        metrics = {
            target: {name: kept for name, each in found.items() if (kept := each.coarse(least, evaluation.n_subjects))}
            for target, found in performance.metrics.items()
        }
        return replace(performance, metrics={target: found for target, found in metrics.items() if found})

    baselines = evaluation.baselines and coarse(evaluation.baselines)
    return replace(evaluation, model=coarse(evaluation.model), baselines=baselines)
