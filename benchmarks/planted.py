"""How much of the sample's diagnosis maps lies in the planted regions, on fresh seeds.

python -m benchmarks.planted [SEED ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from nibabel.affines import apply_affine

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.simulate.brains import REGIONS
from smsma_viz.simulate.sample import write_sample

SIGMAS = 3  # a planted region's radius, at which 1% of its effect is left
SHOWN_FROM = 0.25  # of the peak, as in the dashboard
STATED = [{}, *({"mu_yz": mu, "n_components": 10} for mu in (0, 0.2, 0.5, 0.8, 1))]


def share_planted(result: sv.Result, block: str) -> float:
    image = result.brain_map(block, "diagnosis")
    sizes = np.abs(image.get_fdata())
    shown = apply_affine(image.affine, np.argwhere(sizes > SHOWN_FROM * sizes.max()))
    regions = [each for each in REGIONS if (each.block, each.factor) == (block, "disease")]
    distances = [np.linalg.norm((shown - each.centre) / each.sigma, axis=1) for each in regions]
    return float(np.mean(np.min(distances, axis=0) <= SIGMAS)) if len(shown) else np.nan


def main(seeds: list[int]) -> None:
    print("| Seed | Stated | MRI | PET | Leading genes |\n|---|---|---|---|---|")
    for seed in seeds:
        with TemporaryDirectory() as folder:
            study = sv.Study.from_toml(write_sample(Path(folder), seed=seed, progress=silent))
            for stated in STATED:
                result = sv.fit(study, progress=silent, **stated)
                shares = " | ".join(f"{share_planted(result, block):.0%}" for block in ("mri", "pet"))
                genes = ", ".join(sv.loci(result, "snps", "diagnosis")["gene"].head(4))
                print(f"| {seed} | {stated or 'nothing'} | {shares} | {genes} |", flush=True)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [101, 102, 103, 104, 105])
