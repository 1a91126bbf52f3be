"""How often the permutation tests reject, and the AUC's interval covers, where the truth is known."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from smsma_viz.analysis import fitting
from smsma_viz.analysis.evidence import permutation_test
from smsma_viz.analysis.held_out import evaluate
from smsma_viz.core.progress import Progress, silent
from smsma_viz.evaluation.held_out import is_predicted, predict_rows
from smsma_viz.evaluation.permutation import permute
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings
from smsma_viz.reproduce.protocols import as_problem, refitted
from smsma_viz.simulate import confounded, designs
from smsma_viz.simulate.raw_pet import raw_pet_study
from smsma_viz.simulate.scenarios import Scenario, draw
from smsma_viz.study import cache
from smsma_viz.targets.intervals import Estimate
from smsma_viz.targets.roc import auc

N_SUBJECTS = 80
N_NEW_SUBJECTS = 2000
N_PERMUTATIONS = 19
"""The fewest that reach p = 0.05. More would leave the false-positive rate as it is, and add a little power."""
LEVEL = 0.05
SETTINGS = Settings(n_components=2, mu_yz=0.5, keep_x=10, keep_y=0.15)


@dataclass(frozen=True)
class Case:
    """A scenario and its analysis, which is told of the sites and families."""

    scenario: Scenario
    settings: Settings = SETTINGS


TEST_CASES = {
    "pure noise": Case(Scenario()),
    "site means differ": Case(Scenario(site_shift=1)),
    "site means and spreads differ": Case(Scenario(site_shift=1, site_spread=2)),
    "families": Case(Scenario(families=True)),
    "who lacks a block follows the outcome": Case(Scenario(has_gaps=True)),
    "outcome follows X": Case(Scenario(outcome_x=0.8)),
    "outcome follows Y": Case(Scenario(outcome_y=0.8)),
    "outcome follows both, which are unlinked": Case(Scenario(outcome_x=0.6, outcome_y=0.6)),
    "outcome follows X, screened": Case(Scenario(outcome_x=0.8), settings=replace(SETTINGS, screen_x=50)),
    "one link": Case(Scenario(links=(0.9,))),
    "one link, which the outcome follows": Case(Scenario(links=(0.9,), outcome_y=0.8)),
    "one weak link, which the outcome follows weakly": Case(Scenario(links=(0.5,), outcome_y=0.4)),
    "two links": Case(Scenario(links=(0.9, 0.7))),
}
UNDECLARED_CASES: dict[str, confounded.Maker] = {
    "mixed ancestry, undeclared": confounded.mixed_ancestry,
    "siblings, undeclared": confounded.siblings,
    "one pedigree, undeclared": confounded.pedigree,
    "sites, undeclared": confounded.sites,
    "sites, as a numbered covariate": confounded.numbered_sites,
    "many small sites, undeclared": confounded.small_sites,
    "three scans a person, undeclared": confounded.repeated_scans,
    "raw PET, undeclared": raw_pet_study,
}
"""Studies with nothing to find. They go from files and tables through `sv.fit`, with no setting stated."""
DESIGN_CASES: dict[str, confounded.Maker] = {
    "three groups that differ in age": designs.three_groups,
    "time to an event, drop-out follows Y": designs.time_to_event,
    "change per year, level and drop-out follow Y": designs.change_per_year,
    "sites that stretch the features recruit more cases": designs.stretched_sites,
    "a square and a product of covariates": designs.curved_ageing,
    "a subgroup, where both follow the stage": designs.subgroup,
}
"""The same for other kinds of outcome, whose held-out intervals are judged too."""
AUC_CASES = {
    "noise outcome": Case(Scenario(links=(0.9,)), settings=replace(SETTINGS, mu_yz=0.8)),
    "noise outcome, families": Case(Scenario(links=(0.9,), families=True), settings=replace(SETTINGS, mu_yz=0.8)),
    "noise outcome, telling gaps": Case(Scenario(links=(0.9,), has_gaps=True), settings=replace(SETTINGS, mu_yz=0.8)),
    "weak signal": Case(Scenario(links=(0.9,), outcome_y=0.5)),
    "strong signal": Case(Scenario(links=(0.9,), outcome_y=0.9)),
}


def rejections(cases: dict[str, Case], replicates: int, rng: np.random.Generator, progress: Progress) -> pd.DataFrame:
    """By case and test: whether there is an effect to find, and the share of studies with p at most `LEVEL`."""
    rows: list[dict[str, Any]] = []
    for done, ((name, case), _) in enumerate(product(cases.items(), range(replicates)), 1):
        problem, links = as_problem(draw(case.scenario, N_SUBJECTS, rng)), case.scenario.links
        fit = Fit(problem.whole(scale=True), case.settings)
        found = permute(problem, fit, N_PERMUTATIONS, len(links) + 1, int(rng.integers(2**32)), silent)
        tests = [("outcome", bool(case.scenario.outcome_y), found.outcome)]
        for k, p in enumerate(found.association):
            tests.append((f"association {k + 1}", k < len(links), p))
            if p > LEVEL:
                break  # a link that this component missed is still there for the next to find
        rows += [
            {"case": name, "test": test, "effect": effect, "rejected": p is not None and p <= LEVEL}
            for test, effect, p in tests
        ]
        progress("Calibrating the permutation tests", done, len(cases) * replicates)
    return rates(rows)


def undeclared_rejections(
    cases: dict[str, confounded.Maker], replicates: int, rng: np.random.Generator, progress: Progress
) -> pd.DataFrame:
    """As `rejections`."""
    rows: list[dict[str, Any]] = []
    for done, ((name, make), _) in enumerate(product(cases.items(), range(replicates)), 1):
        with TemporaryDirectory() as folder, cache.switched_off():
            result = fitting.fit(make(Path(folder), N_SUBJECTS, rng), progress=silent)
        found = permutation_test(result, N_PERMUTATIONS, int(rng.integers(2**32)), 1, silent)
        tests = zip(("outcome", "association 1"), (found.outcome, *found.association), strict=False)
        rows += [
            {"case": name, "test": test, "effect": False, "rejected": p is not None and p <= LEVEL} for test, p in tests
        ]
        if name in DESIGN_CASES:
            metrics = evaluate(result, n_folds=5, progress=silent).model.headline["y"]
            is_above = metrics.estimate.low > metrics.chance
            rows.append({"case": name, "test": "held-out interval above chance", "effect": False, "rejected": is_above})
        progress("Calibrating with nothing declared", done, len(cases) * replicates)
    return rates(rows)


def rates(rows: list[dict[str, Any]]) -> pd.DataFrame:
    by_test = pd.DataFrame(rows).groupby(["case", "test", "effect"], sort=False)["rejected"]
    return by_test.agg(rejected="mean", rejected_se="sem").reset_index()


def coverage(cases: dict[str, Case], replicates: int, rng: np.random.Generator, progress: Progress) -> pd.DataFrame:
    """By case and side: the held-out AUC, the fitted model's AUC in new subjects, and where the interval lies."""
    rows = []
    for done, ((name, case), _) in enumerate(product(cases.items(), range(replicates)), 1):
        data = draw(case.scenario, N_SUBJECTS + N_NEW_SUBJECTS, rng)
        study, new = as_problem(data, rows=slice(N_SUBJECTS)), np.arange(N_SUBJECTS, len(data.outcome))
        everyone = replace(as_problem(data), rows=study.rows)
        fit = Fit(everyone.whole(scale=True), case.settings)
        (predicted,) = predict_rows(everyone, fit, new, [fit.model.n_components])
        for side, estimate in refitted(study, case.settings, rng).items():
            known = is_predicted(linear := predicted.evidence["diagnosis"][side])
            true = auc(linear[known], data.diagnosis[new][known])[0]
            rows.append(coverage_row(name, side, estimate, true))
        progress("Calibrating the AUC", done, len(cases) * replicates)
    return coverage_table(rows)


def coverage_row(case: str, side: str, estimate: Estimate, true: float) -> dict[str, Any]:
    return (
        {"case": case, "side": side, "auc": estimate.value, "new_auc": true}
        | {"width": estimate.high - estimate.low, "covers": estimate.low <= true <= estimate.high}
        | {"too_high": estimate.low > true}
    )


def coverage_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    by_side = pd.DataFrame(rows).groupby(["case", "side"], sort=False)
    return by_side.mean().assign(auc_se=by_side["auc"].sem()).reset_index()
