"""How far to believe a result: significance, stability, and all of it together."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from smsma_viz.analysis.held_out import evaluate
from smsma_viz.analysis.records import Evaluation
from smsma_viz.analysis.result import Component, Result, check_result
from smsma_viz.analysis.tables import feature_table
from smsma_viz.analysis.verdict import Verdict, judge
from smsma_viz.core.errors import InputError, check_count
from smsma_viz.core.progress import Progress, reporting
from smsma_viz.evaluation.permutation import Permutations, permute
from smsma_viz.evaluation.stability import bootstrap
from smsma_viz.model.fit import Fit

MOST_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Stability:
    """How often each feature is selected in bootstraps, whose components are matched in order and sign."""

    result: Result

    @property
    def frequency(self) -> dict[str, pd.DataFrame]:
        """By block, a row per SNP, knot or column: the share for ``component_1``, ... and for ``any`` component."""
        return {block: feature_table(self.result, block, "stability") for block in self.result.blocks()}

    def brain_map(self, block: str, component: Component = 1) -> Any:
        """The frequency around each place, with the weights' usual sign, in the form of `Result.brain_map`."""
        return self.result.brain_map(block, component, "stability")


@dataclass(frozen=True, repr=False)
class Evidence:
    verdict: Verdict
    evaluation: Evaluation
    permutations: Permutations | None
    """None for a fit from a picked locus."""
    stability: Stability

    def __repr__(self) -> str:
        return str(self.verdict)


def permutation_test(
    result: Result,
    n_permutations: int = 999,
    seed: int = 0,
    n_components: int | None = None,
    progress: Progress | None = None,
    stop_early: bool = False,
) -> Permutations:
    """Refit on shuffled subjects, to ask whether Y predicts the outcome and whether X relates to Y.

    `n_components` limits the association test to the first few. A tuned result is tested at the settings that its
    search started from, as the chosen ones were picked for how well they suit the unshuffled data.
    With `stop_early`, a component whose p is 0.2 or more after 99 permutations gets no more.
    """
    check_result(result)
    check_count("n_permutations", n_permutations, 1, MOST_RESAMPLES)
    check_count("seed", seed, 0)
    n_components = result.n_components if n_components is None else n_components
    check_count("n_components", n_components, 0)
    live, tuning = result.live("A permutation test"), result.findings.tuning
    if result.settings.start_x:
        raise InputError(
            "A fit from a picked locus has no permutation test, as the pick saw the unshuffled data. The scan's "
            "corrected p is that locus's test. Remove start_x to test the rest.",
            "model.start_x",
        )
    protocol = (n_permutations, min(n_components, result.n_components), seed)

    def compute() -> Permutations:
        fit = Fit(live.fit.sample, tuning.search.start) if tuning else live.fit
        with reporting(progress) as report:
            return permute(live.problem, fit, *protocol, report, stop_early)

    live.workspace.note_tested(result.settings, live.test_size)
    found = result.recall("permutations", (*protocol, stop_early), compute)
    result.ledger.show(permutations=found)
    return found


def stability(result: Result, n_bootstraps: int = 200, seed: int = 0, progress: Progress | None = None) -> Stability:
    """Refit on people or families drawn with replacement, and count how often each feature is selected."""
    check_result(result)
    check_count("n_bootstraps", n_bootstraps, 1, MOST_RESAMPLES)
    check_count("seed", seed, 0)
    live = result.live("Bootstrapping")
    with reporting(progress) as report:
        protocol = (n_bootstraps, seed)
        found = result.recall("selection", protocol, lambda: bootstrap(live.problem, live.fit, *protocol, report))
    own = result.unexamined()  # Later bootstraps must not show in what this returns.
    for each in (result, own):
        each.ledger.show(selection=found)
    return Stability(own)


def evidence(
    result: Result,
    n_permutations: int = 999,
    n_bootstraps: int = 200,
    n_folds: int = 10,
    repeats: int = 1,
    by: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evidence:
    """`evaluate` with baselines, `permutation_test` and `stability`, with a verdict in plain words."""
    check_count("n_permutations", n_permutations, 1, MOST_RESAMPLES)
    check_count("n_bootstraps", n_bootstraps, 1, MOST_RESAMPLES)
    with reporting(progress) as report:
        evaluation = evaluate(result, n_folds, repeats, by, True, seed, report)
        permutations = None
        if not result.settings.start_x:
            permutations = permutation_test(result, n_permutations, seed, progress=report, stop_early=True)
        stable = stability(result, n_bootstraps, seed, report)
    return Evidence(judge(result), evaluation, permutations, stable)
