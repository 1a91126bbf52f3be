"""python -m benchmarks.scan_power [STUDIES [GEUVADIS]]: loci found by the scan, a voxelwise scan and an omnibus test.

The images are synthetic: thirty broad patterns, as in the reference workload, over smooth noise. The two rivals get
rank-normalised features and all of the 5% family-wise error, from the same shuffles as the scan.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import smsma_viz as sv
from smsma_viz.analysis.scan_data import ScanData
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.scan.links import score_block
from smsma_viz.evaluation.scan.probes import largest_product, ranked_features
from smsma_viz.evaluation.scan.tails import LEVEL, surprise

N_SUBJECTS, N_SNPS, GRID, N_PATTERNS = 600, 20_000, (16, 16, 10), 30
NOISE_WIDTH, PATTERN_WIDTH = 1.0, 3.0  # standard deviations, in features
EACH = 12  # SNPs for each kind of effect
SHARES = {"local": (0.02, 0.05), "broad": (0.03, 0.05), "diffuse": (0.0002, 0.0005), "like the data": (0.001, 0.005)}
PLANTED = [(kind, share) for kind, shares in SHARES.items() for share in shares]
"""With the share of variance explained: at the peak for a local or broad effect, and else on average."""
FLOORS = (30, 100, 300)  # the omnibus raises smaller eigenvalues to this one, as MOSTest does


@dataclass(frozen=True, eq=False)
class Rival:
    """Stands in for the scan's probes."""

    statistic: Callable[[np.ndarray], np.ndarray]
    products: int = sys.maxsize
    shares: tuple[float] = (1.0,)

    def statistics(self, x: np.ndarray) -> np.ndarray:
        return self.statistic(x)[:, None]


def smooth(fields: np.ndarray, width: float) -> np.ndarray:
    rows = gaussian_filter(fields, (0, width, width, width), mode="wrap").reshape(len(fields), -1)
    return rows / np.sqrt((rows**2).mean())


def planted_study(rng: np.random.Generator) -> tuple[sv.Study, np.ndarray]:
    patterns = smooth(rng.standard_normal((N_PATTERNS, *GRID)), PATTERN_WIDTH)
    patterns *= np.arange(1, N_PATTERNS + 1)[:, None] ** -0.6

    def noise(n: int) -> np.ndarray:
        return smooth(rng.standard_normal((n, *GRID)), NOISE_WIDTH)

    def people(n: int) -> np.ndarray:
        return rng.standard_normal((n, N_PATTERNS)) @ patterns + noise(n)

    def blobs(n: int, width: float = NOISE_WIDTH) -> np.ndarray:
        points = np.zeros((n, np.prod(GRID)))
        points[np.arange(n), rng.integers(points.shape[1], size=n)] = 1
        return smooth(points.reshape(n, *GRID), width)

    makers = {"local": blobs, "broad": lambda n: blobs(n, 2 * NOISE_WIDTH), "diffuse": noise, "like the data": people}
    snps = rng.binomial(2, rng.uniform(0.05, 0.5, N_SNPS), (N_SUBJECTS, N_SNPS)).astype(np.float32)
    images, causes = people(N_SUBJECTS), rng.choice(N_SNPS, (len(PLANTED), EACH), replace=False)
    deviation = images.std(axis=0)
    for (kind, share), chosen in zip(PLANTED, causes, strict=True):
        shapes = makers[kind](EACH)
        squares = (shapes / deviation) ** 2
        sizes = np.sqrt(squares.max(axis=1) if kind in ("local", "broad") else squares.mean(axis=1))
        images += snps[:, chosen] / snps[:, chosen].std(axis=0) @ (shapes * share**0.5 / sizes[:, None])
    return sv.Study(x=snps, y=images.astype(np.float32), synthetic=True), causes


def passing(study: sv.Study) -> dict[str, np.ndarray]:
    data = ScanData(study, 0.0)
    sample, snps = data.sample, data.block("x").values
    ranked = ranked_features([data.block("y").values], sample)
    _, sizes, axes = np.linalg.svd(ranked, full_matrices=False)

    def omnibus(floor: int) -> Rival:
        weights = np.minimum(sizes / sizes[floor], 1) ** 2
        return Rival(lambda x: (x @ axes.T) ** 2 @ weights * sample.df)

    rivals = {"voxelwise": Rival(lambda x: surprise(largest_product(x, ranked) ** 2, sample.df))}
    found = {"scan": sv.scan(study, progress=silent).links_of("x").p_corrected <= LEVEL}
    for name, rival in (rivals | {f"omnibus {floor}": omnibus(floor) for floor in FLOORS}).items():
        scores = score_block(snps, rival, sample, 1, 0, name, silent)
        found[name] = scores.values > scores.threshold
    return found


def table(n_studies: int) -> pd.DataFrame:
    """True loci found in all the studies together, and false ones."""
    tables = []
    for rng in np.random.default_rng(0).spawn(n_studies):
        study, causes = planted_study(rng)
        counts = {
            name: [*each[causes].sum(axis=1), np.delete(each, causes).sum()] for name, each in passing(study).items()
        }
        tables.append(pd.DataFrame(counts, [*(f"{kind}, {share:.2%}" for kind, share in PLANTED), "false"]))
    return sum(tables)


def expression(folder: Path) -> str:
    """Real data, in which a gene's true locus lies near its start."""
    study = sv.Study(x=sv.Genotypes(folder / "genotypes.bed"), y=sv.Table(folder / "expression.csv"))
    pairs, starts = sv.scan(study).pairs, pd.read_csv(folder / "genes.csv", index_col="gene")["start"]
    is_near = (pairs["position"] - pairs["y_feature"].map(starts)).abs() <= 10**6
    near, far = (pairs["y_feature"][each].nunique() for each in (is_near, ~is_near))
    return f"{near} genes have a locus within 1 Mb, and {far} one further away."


if __name__ == "__main__":
    n_studies = int(sys.argv[1]) if sys.argv[1:] else 3
    print(f"Of {n_studies * EACH} loci of each kind:\n{table(n_studies)}")
    if sys.argv[2:]:
        print(expression(Path(sys.argv[2])))
