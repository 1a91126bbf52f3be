"""The scan in pictures and tables, on the sample, whose planted effects are known, and on small tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smsma_viz as sv
from smsma_viz.analysis.verdict import judge
from smsma_viz.ui.kit import Painter, Part, Text
from smsma_viz.ui.workbench.scan_cards import LocusCard, pick
from smsma_viz.ui.workbench.state import State
from smsma_viz.views import palette
from smsma_viz.views.brain import OUTLINE, Look
from smsma_viz.views.chart import round_numbers
from smsma_viz.views.genome import Focus
from smsma_viz.views.locus import LocusView
from smsma_viz.views.scene import Scene
from smsma_viz.views.slices import picture
from tests.analysis.studies import write_study


@pytest.fixture(scope="module")
def scanned(sample):
    result = sv.fit(sample)
    return result, sv.scan(result)


@pytest.fixture(scope="module")
def hidden_link():
    """x7 moves y3 alone, under shared patterns that are far larger."""
    rng, ids = np.random.default_rng(0), [f"P{n}" for n in range(200)]
    shared = rng.standard_normal((200, 2))
    x, y = (shared @ rng.standard_normal((2, 30)) + rng.standard_normal((200, 30)) for _ in range(2))
    x[:, 7] = rng.standard_normal(200)
    y[:, 3] = x[:, 7] + rng.standard_normal(200)
    clinical = pd.DataFrame({"score": shared[:, 0] + rng.standard_normal(200)}, ids)
    x, y = (pd.DataFrame(values, ids).add_prefix(name) for name, values in (("x", x), ("y", y)))
    return sv.Study({"x": x}, {"y": y}, clinical, outcome="score")


def test_only_what_passes_or_is_listed_is_named(scanned):
    result, scan = scanned
    scene = Scene(result, "diagnosis", "weights", ["MAPT"])
    (chart, snps), genome = scene.manhattans["snps"], scene.backdrop.genomes["snps"]
    leads = scan.loci["x_row"].to_numpy()
    names = {gene or snp for gene, snp in zip(genome.nearest_genes(leads), scan.loci["x_feature"], strict=True)}
    assert {"APOE", "BIN1", "CLU"} <= {label.text for label in chart.labels if label.bold} <= names
    assert [label.text for label in chart.labels if not label.bold] == ["MAPT"]
    below, line = chart.points.y < 0, chart.lines[-1].y[0]
    assert ((chart.points.y < line) == (scan.links("snps")["p_corrected"].to_numpy()[snps] <= 0.05))[below].all()
    assert not Scene(sv.fit(result.origin.study), 1, "weights", State(result).candidates).manhattans["snps"][0].labels


def test_the_line_of_an_outcome_parts_the_snps_that_pass(scanned):
    _, scan = scanned
    table = scan.outcome("snps").dropna(subset="t")
    is_past = -np.log10(table["p"]) >= scan.marginals_of("snps").line
    assert is_past.any() and is_past.equals(table["p_corrected"] <= 0.05)


@pytest.mark.parametrize("radiological", [False, True])
def test_the_outline_rings_the_knots_that_pass(scanned, radiological):
    result, scan = scanned
    brain_map = Scene(result, 1, "t", ()).maps["mri"]
    knots, passes = result.space("mri").knots, scan.passing("mri")
    assert np.array_equal(brain_map.anatomy.territory(np.flatnonzero(passes))[tuple(knots.T)], passes)
    drawn = picture(brain_map, brain_map.peak, Look(radiological=radiological))
    rows, columns = np.nonzero((drawn.chart.rasters[0].rgba[..., :3] == palette.rgb(OUTLINE)).all(axis=2))
    voxels = np.array([drawn.tile_at(x, y).voxel(x, y) for x, y in zip(columns, rows, strict=True)])
    assert len(voxels) and np.abs(voxels[:, None] - knots[passes]).max(axis=2).min(axis=1).max() <= 1
    assert np.allclose(brain_map.volume.min(), scan.brain_map("mri").get_fdata().min())


def test_tables_carry_the_scan_s_effects(scanned):
    result, scan = scanned
    loci = sv.loci(result, "snps", "diagnosis")
    passing = loci[loci["passes_for"] != ""].merge(scan.loci, left_on="scan_snp", right_on="x_feature")
    assert {"APOE", "BIN1", "CLU"} <= set(passing["gene"])
    for column in ("effect", "low", "high", "p_corrected"):
        assert np.allclose(passing[f"{column}_x"], passing[f"{column}_y"])
    assert (loci["p_corrected"][loci["passes_for"] == ""] > 0.05).all()
    region, knots = sv.regions(result, "mri", "diagnosis").iloc[0], scan.outcome("mri")
    assert region["effect"] == knots["effect"][knots["t"].idxmin()] and region["high"] < 0
    assert any("5 loci" in claim.text and "inflation" in claim.text for claim in judge(result).claims)


def test_a_locus_shows_its_own_map_and_its_genotypes(scanned):
    result, scan = scanned
    hit = scan.loci.query("chromosome == 19").iloc[0]
    view = LocusView.of(result, Focus("snps", hit["x_row"]))
    assert view.finding.startswith("Passes") and view.maps[hit["y_block"]].values[hit["y_row"]] == pytest.approx(
        hit["t"]
    )
    assert (np.sign(np.diff(view.by_genotype.points.y)) == np.sign(hit["effect"])).all()
    assert "Does not pass" in LocusView.of(result, Focus("snps", 0)).finding
    assert list(sv.plot.locus(result, "APOE")) == ["brain", "genotype"]


def test_a_gene_is_found_and_kept_or_said_to_have_no_snp(scanned):
    result, _ = scanned
    scene, space = Scene(result, 1, "weights", ()), result.space("snps")
    found = scene.find("snps", " tomm40 ")
    assert [label.bold for label in scene.regional(found).labels if label.text == "TOMM40"] == [True]
    gene = space.gene("CLU")
    inside = (space.chromosome == gene.chromosome) & (space.position >= gene.start) & (space.position <= gene.end)
    kept = sv.fit(result.origin.study, keep_x=1, forced_x=["clu"], n_components=2, mu_yz=0.5)
    assert inside.any() and kept.weights("snps")["component_2"][inside].all()
    with pytest.raises(sv.InputError, match="DMD is on chromosome 23.*no SNP"):
        scene.find("snps", "DMD")


def test_a_component_follows_a_picked_feature_and_no_figure_passes_for_clean(hidden_link, tmp_path):
    stated = {"n_components": 2, "keep_x": 5, "keep_y": 5, "mu_yz": 0.5}
    usual, picked = sv.fit(hidden_link, **stated), sv.fit(hidden_link, **stated, start_x=["x7"])
    assert not usual.weights("x").iloc[7][["component_1", "component_2"]].any()
    assert [np.abs(picked.feature_values(block, 1)).argmax() for block in "xy"] == [7, 3]
    found = sv.evidence(picked, 19, 2, n_folds=3)
    assert found.permutations is None and "picked" in found.verdict.headline
    loaded = sv.load(sv.save(picked, tmp_path / "picked.smsma"))
    for result in (picked, loaded):
        assert "optimistic" in repr(sv.evaluate(result)) and "optimistic" in " ".join(result.notes)
    assert "optimistic" not in repr(sv.evaluate(usual, 3))
    with pytest.raises(sv.InputError, match="no permutation test"):
        sv.permutation_test(picked)
    with pytest.raises(sv.InputError, match="start_x names features"):
        sv.fit(hidden_link, **stated, start_x=[30])


def test_the_dashboard_scans_once_for_each_test_set(hidden_link):
    state = State(hidden_link, n_components=1, keep_x=5, keep_y=5, mu_yz=0.5)
    painter = Painter(Part(state), Text())
    (job := state.jobs["scan"]).outcome.result(60)
    first = state.scene.overlay
    state.update(keep_x=6)
    assert state.jobs["scan"] is job and state.scene.overlay is first and first.found.n_subjects == 200

    card = LocusCard(state)
    pick(state, Focus("x", 7))
    card.refresh()
    state.jobs[card._job].outcome.result(60)
    card._fit()
    assert state.wait().settings.start_x == {"x": ["x7"]} and state.result.n_components == 2
    card._fit()
    assert state.wait().settings.start_x is None and state.result.n_components == 1

    state.set_aside(0.2)
    state.wait()
    assert state.scene.overlay is not first
    state.jobs["scan"].outcome.result(60)
    assert state.scene.overlay.found.n_subjects == 160
    painter.close()


def test_snps_alone_are_drawn_against_the_outcome(tmp_path):
    toml = write_study(tmp_path)
    toml.write_text(toml.read_text().replace('[y.mri]\nimages = "mri/{subject}.nii"\n', ""))
    result = sv.fit(sv.Study.from_toml(toml))
    assert "against MMSE" in sv.plot.qq(result).axes[0].get_title("left")
    assert list(sv.plot.locus(result, result.space("snps").snp[0])) == ["genotype"]


@given(st.floats(0, 1e3), st.floats(1e-3, 1e3))
def test_ticks_are_few_and_within_their_range(low, width):
    ticks = round_numbers(low, low + width)
    assert 2 <= len(ticks) <= 8 and low - 1e-9 <= ticks[0] and ticks[-1] <= low + width + 1e-9


def test_linkage_is_among_those_who_have_genotypes(tmp_path):
    write_study(tmp_path)
    clinical = pd.read_csv(tmp_path / "clinical.csv", index_col="PTID")
    clinical.loc["NEW"] = clinical.iloc[0]
    x, y = {"snps": sv.Genotypes(tmp_path / "cohort.bed")}, {"age": ["AGE"]}
    result = sv.fit(sv.Study(x, y, clinical, incomplete="keep"), n_components=1, keep_x=5)
    assert "NEW" in result.origin.cohort.subjects
    tips = Scene(result, 1, "weights", ()).regional(Focus("snps", 0)).points.tips
    assert tips and all(0 <= float(tip.rpartition("r² ")[2]) <= 1 for tip in tips)
