"""Section 4 of Kawaguchi and Yamashita (2017): what supervision does to the recovery of two components."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from smsma_viz.core.progress import Progress
from smsma_viz.model.settings import SIDES
from smsma_viz.model.side import unit
from smsma_viz.model.solver import Solver
from smsma_viz.reproduce.recovery import Maps, Selected, Shares, Simulation, mean_and_error, square_basis, tally
from smsma_viz.simulate.papers import smsma_2017

SPACING = 2
NOISE_LEVELS = (0.001, 0.005)
MU_YZ = (0, 0.2, 0.5, 0.8)
MUS = [(0, mu_yz) for mu_yz in MU_YZ] + [(0.2, 0), (0.2, 0.2), (0.2, 0.5), (0.5, 0), (0.5, 0.2), (0.8, 0)]
"""(mu_xz, mu_yz): every pair of the paper's values that leaves the sides linked."""
SCENARIOS = [{"e_0": e_0, "w_u0": w_u0, "w_y": w_y} for e_0, w_u0, w_y in product(NOISE_LEVELS, (0.2, 0.8), (5, 1))]

# The paper's Table 2 (e_0 = 0.001, mu_xz = 0) by (w_u0, w_y, mu_yz): X's components 1 and 2, then Y's.
TABLE_2 = {
    (0.2, 5, 0): (0.979, 0.803, 0.722, 0.114),
    (0.2, 5, 0.2): (0.976, 0.849, 0.712, 0.135),
    (0.2, 5, 0.5): (0.959, 0.907, 0.663, 0.401),
    (0.2, 5, 0.8): (0.909, 0.896, 0.555, 0.915),
    (0.2, 1, 0): (0.971, 0.806, 0.880, 0.112),
    (0.2, 1, 0.2): (0.973, 0.849, 0.860, 0.164),
    (0.2, 1, 0.5): (0.976, 0.880, 0.649, 0.380),
    (0.2, 1, 0.8): (0.920, 0.884, 0.720, 0.892),
    (0.8, 5, 0): (0.958, 0.956, 0.812, 0.850),
    (0.8, 5, 0.2): (0.959, 0.956, 0.807, 0.847),
    (0.8, 5, 0.5): (0.978, 0.961, 0.759, 0.736),
    (0.8, 5, 0.8): (0.961, 0.946, 0.794, 0.932),
    (0.8, 1, 0): (0.956, 0.959, 0.905, 0.869),
    (0.8, 1, 0.2): (0.953, 0.956, 0.897, 0.874),
    (0.8, 1, 0.5): (0.972, 0.951, 0.754, 0.742),
    (0.8, 1, 0.8): (0.970, 0.954, 0.904, 0.898),
}


def supervision(replicates: int, rng: np.random.Generator, progress: Progress) -> tuple[pd.DataFrame, Maps]:
    """Mean accuracy for every scenario and pair of mus, and maps by (e_0, w_u0, w_y, mu_yz) at mu_xz = 0."""
    basis = square_basis(SPACING)
    rows = []
    probability: Shares = {}
    runs = list(product(SCENARIOS, range(replicates)))
    for done, (scenario, replicate) in enumerate(runs, 1):
        data = smsma_2017(rng, **scenario)
        trial = Simulation(data, basis)
        for mu_xz, mu_yz in MUS:
            selection = trial.fit(mu_xz=mu_xz, mu_yz=mu_yz)
            labels = scenario | {"mu_xz": mu_xz, "mu_yz": mu_yz, "replicate": replicate}
            rows += [labels | row for row in trial.accuracies(selection)]
            if not mu_xz:
                tally(probability, (*scenario.values(), mu_yz), selection, replicates)
        progress("2017: supervision", done, len(runs))
    table = mean_and_error(rows)
    table["paper_c_index"] = [
        TABLE_2[row.w_u0, row.w_y, row.mu_yz][2 * (row.side == "y") + row.component - 1]
        if row.e_0 == NOISE_LEVELS[0] and not row.mu_xz
        else np.nan
        for row in table.itertuples()
    ]
    return table, Maps(data.true_images, probability)


def many_starts(n_starts: int, rng: np.random.Generator, progress: Progress) -> pd.DataFrame:
    """On one data set per scenario, the share of random starts that agree with each other and with the usual start.

    Two fits agree where their c-indices do, to two decimals.
    """
    basis = square_basis(SPACING)
    rows = []
    for done, scenario in enumerate(SCENARIOS, 1):
        trial = Simulation(smsma_2017(rng, **scenario), basis)
        for mu_yz in MU_YZ:
            ends = Counter(_c_indices(trial, _from_random_start(trial, mu_yz, rng)) for _ in range(n_starts))
            usual = _c_indices(trial, trial.fit(mu_yz=mu_yz))
            shares = {"most_common": max(ends.values()) / n_starts, "as_usual_start": ends[usual] / n_starts}
            rows.append(scenario | {"mu_yz": mu_yz, "solutions": len(ends)} | shares)
        progress("2017: random starts", done, len(SCENARIOS))
    return pd.DataFrame(rows)


def _c_indices(trial: Simulation, selection: Selected) -> tuple[float, ...]:
    return tuple(round(row["c_index"], 2) for row in trial.accuracies(selection))


def _from_random_start(trial: Simulation, mu_yz: float, rng: np.random.Generator) -> Selected:
    """The solver's own steps, as its `n_starts` reports only the best start and always includes the usual one."""
    sample, settings = trial.sample, replace(trial.settings, mu_yz=mu_yz)
    solver = Solver(sample, settings)
    weights = {name: np.zeros((view.n_features, settings.n_components)) for name, view in (sample.x | sample.y).items()}
    for k in range(settings.n_components):
        component = solver.search(solver.x, solver.y, sample.z, unit(rng.standard_normal(len(sample.z))))
        solver.deflate(component)
        for side in SIDES:
            for name, step in zip(sample.side(side), component.side(side).blocks, strict=True):
                weights[name][step.features, k] = step.weights
    return trial.selection(weights)
