"""Settings carried from one set-up to the next."""

import pytest

from smsma_viz.discovery.carrying import carried

SNPS, MRI = {"genotypes": "cohort.bed"}, {"images": "{subject}.nii"}


@pytest.mark.parametrize(
    ("x", "y", "place", "expected"),
    [
        ({"dna": SNPS}, {}, ("x", "dna"), {"start_x": {"dna": ["rs1"]}}),
        ({"snps": {"genotypes": "other.bed"}}, {}, ("x", "snps"), {}),
        ({}, {"snps": SNPS}, ("y", "snps"), {}),
        ({}, {}, None, {}),
    ],
)
def test_a_picked_locus_stays_only_with_its_block_on_x(x, y, place, expected):
    old, new = {"x": {"snps": SNPS}, "y": {"mri": MRI}}, {"x": x, "y": {"mri": MRI} | y}
    moves = {("y", "mri"): ("y", "mri")} | ({("x", "snps"): place} if place else {})
    assert carried({"start_x": {"snps": ["rs1"]}}, old, new, moves) == expected
