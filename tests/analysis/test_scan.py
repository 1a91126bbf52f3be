"""The scan: its statistics beside PLINK's and nilearn's, what it may not see, and what is kept of it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from nilearn.mass_univariate import permuted_ols
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

import smsma_viz as sv
from smsma_viz.analysis.scan import scan_of, with_quick_scan
from smsma_viz.cli import main
from smsma_viz.core.progress import silent
from tests.analysis.studies import study_of, tables, write_study
from tests.genotype_files import run, simulate, write_bed

N, CAUSE = 120, 40


def scanned(study):
    return sv.scan(study, progress=silent)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """One SNP moves the column v3, and the outcome follows v5."""
    folder, panel, rng = tmp_path_factory.mktemp("scan"), simulate(N, 90, missing=0.003), np.random.default_rng(0)
    clinical = pd.DataFrame(rng.normal(size=(N, 2)), panel.people, ["score", "age"])
    y = pd.DataFrame(rng.normal(size=(N, 30)) + clinical[["age"]].to_numpy(), panel.people).add_prefix("v")
    y["v3"] += 2 * panel.calls[CAUSE].clip(0)
    y["v5"] += clinical["score"]
    bed = write_bed(panel, folder / "cohort")

    def study(y=y, clinical=clinical):
        return sv.Study({"snps": sv.Genotypes(bed)}, {"y": y}, clinical, outcome="score", covariates=["age"])

    return study, panel, y, clinical, bed


@pytest.fixture(scope="module")
def scan(cohort):
    return scanned(cohort[0]())


def test_what_was_planted_passes_and_nothing_else(cohort, scan):
    assert scan.loci["x_feature"][0] == cohort[1].snps.snp[CAUSE]  # The simulated LD crosses chromosomes.
    assert set(scan.pairs["y_feature"]) == {"v3"} and scan.pairs["low"].abs()[0] > 1
    assert list(scan.outcome("y").query("p_corrected <= 0.05")["feature"]) == ["v5"]


@pytest.mark.parametrize("trait", ["v3", "score"])
def test_single_snps_agree_with_plink(cohort, scan, trait, tmp_path):
    _, _, y, clinical, bed = cohort
    columns = y.join(clinical).rename_axis("#IID")
    columns[[trait]].to_csv(tmp_path / "trait", sep="\t")
    columns[["age"]].to_csv(tmp_path / "covariates", sep="\t")
    inputs = ("--bfile", bed.with_suffix(""), "--pheno", tmp_path / "trait", "--covar", tmp_path / "covariates")
    run("plink2", *inputs, "--glm", "hide-covar", "--out", tmp_path / "out")
    ours = scan.summary_statistics("snps", *(("y", trait) if trait in y else ())).dropna()
    theirs = pd.read_table(tmp_path / f"out.{trait}.glm.linear", index_col="ID").loc[ours["snp"]]
    sign = np.where(theirs["A1"].to_numpy() == ours["minor_allele"].to_numpy(), 1, -1)
    assert len(ours) > 60
    assert_allclose(ours[["effect", "t"]] * sign[:, None], theirs[["BETA", "T_STAT"]], rtol=1e-4, atol=1e-5)
    assert_allclose(ours[["se", "p", "n"]], theirs[["SE", "P", "OBS_CT"]], rtol=1e-3)


def test_features_agree_with_nilearn(cohort):
    _, _, y, clinical, _ = cohort
    y = y + np.outer(clinical["score"], np.linspace(0, 0.4, y.shape[1]))
    ours = scanned(sv.Study(y=y, clinical=clinical, outcome="score", covariates=["age"])).outcome("y")
    score, age = (clinical[[name]].to_numpy() for name in ("score", "age"))
    theirs = permuted_ols(score, y.to_numpy(), age, n_perm=2000, random_state=0, output_type="dict")
    assert_allclose(ours["t"], theirs["t"][0], rtol=1e-4, atol=1e-5)
    # Three standard errors of the difference between two sets of shuffles, at p = 0.5.
    assert_allclose(ours["p_corrected"], 10 ** -theirs["logp_max_t"][0], atol=0.06)
    assert ours["p_corrected"].between(0.01, 0.9).sum() > 5


def test_a_test_set_is_never_seen(cohort):
    study, _, y, _, _ = cohort
    result = sv.fit(study(), test_size=0.25, n_components=1)
    changed = y.copy()
    changed.loc[~y.index.isin(result.scores.index)] *= -3
    ours, other = scanned(result), scanned(sv.fit(study(changed), test_size=0.25, n_components=1))
    assert ours.found.n_subjects == len(result.scores) < N and not changed.equals(y)
    assert_array_equal(ours.links("snps")["p"], other.links("snps")["p"])
    assert_frame_equal(ours.outcome("y"), other.outcome("y"))


def test_it_is_cached_until_the_data_change(cohort, scan, monkeypatch):
    study, _, y, _, _ = cohort
    monkeypatch.setattr("smsma_viz.analysis.scan_data.run_scan", None)
    assert_frame_equal(scanned(study()).pairs, scan.pairs)
    with pytest.raises(TypeError, match="not callable"):
        scanned(study(y.assign(v0=y["v1"])))


def test_a_cancelled_scan_leaves_nothing_behind():
    def cancel(step, done, total):
        if step.startswith("Shuffling"):
            raise KeyboardInterrupt

    result = sv.fit(study_of(*tables()), n_components=1)
    with pytest.raises(KeyboardInterrupt):
        sv.scan(result, progress=cancel)
    assert scan_of(result) is None
    assert_frame_equal(scanned(result).pairs, scanned(study_of(*tables())).pairs)


@pytest.mark.parametrize("scores", [True, False])
def test_a_file_keeps_the_scan(cohort, scan, scores, tmp_path):
    result = sv.fit(cohort[0](), n_components=1)
    scanned(result)
    loaded = scanned(sv.load(sv.save(result, tmp_path / "run.smsma", scores=scores)))
    for table in (lambda each: each.pairs, lambda each: each.links("snps"), lambda each: each.outcome("y")):
        assert_frame_equal(table(loaded), table(scan))
    with pytest.raises(sv.InputError, match="saved file"):
        loaded.effects("y", CAUSE)


def test_no_effect_is_a_few_peoples_data(tmp_path):
    x, y, clinical = tables()
    first = np.arange(len(clinical)) == 0
    cause = np.where(first, "ALS", np.resize(["b", "c", "c", "c"], len(first)))
    y["d"] = y["d"].assign(drug=40.0 * first, wild=y["d"]["d0"] + 500 * first, cause=cause)
    result = sv.fit(study_of(x, y, clinical), n_components=1)
    scanned(result)
    table = scanned(sv.load(sv.save(result, tmp_path / "run.smsma", scores=False))).outcome("d")
    # The effects of the levels b and c would sum to that of the one person with ALS.
    for column in ("effect", "se", "r", "p_corrected"):
        assert list(table["feature"][table[column].isna()]) == ["drug", "wild", "cause=b"]


def test_an_outcome_of_one_wild_value_is_not_scanned():
    x, y, clinical = tables()
    clinical.iloc[0, 0] = 1e4
    assert list(scanned(study_of(x, y, clinical)).found.outcomes) == ["diagnosis"]


def test_several_groups_are_compared_in_pairs():
    _, y, clinical = tables()
    clinical["dx"] = pd.qcut(y["d"]["d0"], 3, ["CN", "MCI", "AD"]).astype(str)
    found = scanned(sv.Study(y=y, clinical=clinical[["dx"]], diagnosis="dx"))
    assert len(found.found.outcomes) == 3
    for pair in found.found.outcomes:
        one, other = (y["d"]["d0"][clinical["dx"] == level] for level in pair.split(" against "))
        assert_allclose(found.outcome("d", pair)["effect"][0], one.mean() - other.mean(), rtol=1e-5)


def test_the_command_writes_summary_statistics_and_replaces_nothing_unasked(tmp_path):
    arguments = ["scan", str(write_study(tmp_path)), "--out", str(tmp_path / "out")]
    assert [CliRunner().invoke(main, arguments + more).exit_code for more in ([], [], ["--overwrite"])] == [0, 1, 0]
    table = pd.read_table(tmp_path / "out" / "scan" / "snps.outcome.tsv.gz")
    assert list(table) == ["CHR", "POS", "SNP", "alleleA", "alleleB", "BETA", "SE", "P", "N"]
    assert table.notna().all(axis=None) and table.set_index(["CHR", "POS"]).index.is_monotonic_increasing
    assert_allclose(table["P"], 2 * stats.t.sf(abs(table["BETA"] / table["SE"]), table["N"] - 3), rtol=1e-4)


def test_a_picture_of_y_waits_only_for_its_own_part_which_is_the_whole_scans(cohort, scan):
    result = sv.fit(cohort[0](), n_components=1)
    assert "bold passes the scan" in sv.plot.weights(result).axes[0].get_xlabel()
    quick = scan_of(with_quick_scan(result))
    assert result.findings.scan is None and not quick.found.links
    assert_frame_equal(quick.outcome("y"), scan.outcome("y"))
    sv.plot.manhattan(result)
    assert result.findings.scan.links


def test_two_who_ask_at_once_share_one_scan():
    study, steps = study_of(*tables()), []
    sv.fit(study, n_components=1)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: sv.scan(study, progress=lambda *step: steps.append(step)), range(2)))
    assert steps.count(("Scanning", 1, 1)) == 1
