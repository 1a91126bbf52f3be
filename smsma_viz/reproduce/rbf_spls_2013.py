"""Section 4 of Yoshida and others (2013): what the basis, and the spacing of its knots, do to recovery."""

from itertools import product

import numpy as np
import pandas as pd

from smsma_viz.core.progress import Progress
from smsma_viz.reproduce.recovery import Maps, Shares, Simulation, mean_and_error, square_basis, tally
from smsma_viz.simulate.papers import rbf_spls_2013

SPACINGS = (0, 2, 4, 8)
NOISE_LEVELS = (1, 10, 40)
"""The paper's level is lost. These are unit noise, about the scores' standard deviation, and about four times it."""
SIZES = ((40, 50), (40, 100), (80, 50), (80, 100))
"""(p, n). The paper maps the first."""

# The paper's Table 2, by spacing, then in the order of SIZES: the c-index of components 1 and 2.
TABLE_2 = {
    0: ((0.25, 0.29), (0.33, 0.38), (0.36, 0.43), (0.38, 0.44)),
    2: ((0.60, 0.68), (0.86, 0.87), (0.73, 0.75), (0.84, 0.88)),
    4: ((0.29, 0.13), (0.29, 0.04), (0.27, 0.13), (0.21, 0.08)),
    8: ((0.08, 0.06), (0.05, 0.00), (0.05, 0.01), (0.02, 0.00)),
}


def knot_spacing(replicates: int, rng: np.random.Generator, progress: Progress) -> tuple[pd.DataFrame, Maps]:
    """Mean accuracy for every noise level, size and spacing, and maps by (noise, spacing) for the first size."""
    bases = {spacing: square_basis(spacing) for spacing in SPACINGS}
    rows = []
    probability: Shares = {}
    runs = list(product(NOISE_LEVELS, SIZES, range(replicates)))
    for done, (noise, (p, n), replicate) in enumerate(runs, 1):
        data = rbf_spls_2013(rng, n=n, p=p, noise=noise)
        for spacing, basis in bases.items():
            trial = Simulation(data, basis)
            selection = trial.fit(deflation="regression")
            labels = {"noise": noise, "spacing": spacing, "p": p, "n": n, "replicate": replicate}
            rows += [labels | row for row in trial.accuracies(selection)]
            if (p, n) == SIZES[0]:
                tally(probability, (noise, spacing), selection, replicates)
        progress("2013: knot spacing", done, len(runs))
    table = mean_and_error(rows)
    table["paper_c_index"] = [
        TABLE_2[row.spacing][SIZES.index((row.p, row.n))][row.component - 1] if row.side == "y" else np.nan
        for row in table.itertuples()
    ]
    return table, Maps(data.true_images, probability)
