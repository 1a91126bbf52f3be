"""Held-out results in steps and bins that are each of enough people to be shared."""

import math
from dataclasses import replace

import numpy as np

from smsma_viz.analysis.ledger import Findings
from smsma_viz.analysis.records import About, Evaluation
from smsma_viz.core.privacy import LEAST_GROUP, MOST_VISITS
from smsma_viz.evaluation.held_out import Performance
from smsma_viz.evaluation.ladder import Ladder
from smsma_viz.evaluation.scan.records import Hits, Scanned
from smsma_viz.evaluation.scan.sample import Effects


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
    model, ladder = coarse(evaluation.model), evaluation.ladder
    if ladder:
        rungs = {target: found for target, found in ladder.rungs.items() if target in model.metrics}
        ladder = Ladder(rungs, [each for each in ladder.gains if each.target in rungs and each.n_subjects >= least])
    within = [each for each in evaluation.by_subgroup if each.target in model.metrics]
    return replace(evaluation, model=model, baselines=baselines, ladder=ladder, held_out=None, by_subgroup=within)


def scan_without(found: Scanned, hidden: dict[str, np.ndarray]) -> Scanned:
    """Without the effects of these features: by block, a mask of the scan's rows."""

    def effects(of: Effects, mask: np.ndarray) -> Effects:
        return replace(of, **{name: np.where(mask, np.nan, getattr(of, name)) for name in ("effect", "se", "r")})

    def hits(of: Hits, block: str) -> Hits:
        in_y = np.concatenate([hidden[name] for name in found.y_blocks])
        return replace(of, effects=effects(of.effects, hidden[block][of.x] | in_y[of.y]))

    links = {
        name: replace(each, loci=hits(each.loci, name), pairs=hits(each.pairs, name))
        for name, each in found.links.items()
    }
    outcomes = {
        target: {
            name: replace(
                each,
                effects=effects(each.effects, hidden[name]),
                p_corrected=np.where(hidden[name], np.nan, each.p_corrected),
            )
            for name, each in blocks.items()
        }
        for target, blocks in found.outcomes.items()
    }
    return replace(found, links=links, outcomes=outcomes)
