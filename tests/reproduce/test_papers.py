import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Cancelled, silent
from smsma_viz.reproduce import calibrate, reproduce
from smsma_viz.reproduce.recovery import Simulation, accuracy, square_basis
from smsma_viz.simulate.papers import rbf_spls_2013


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return {path.name: path for path in reproduce(tmp_path_factory.mktemp("papers"), replicates=2, progress=silent)}


def test_every_table_and_figure_is_written_and_nothing_else(written):
    assert set(written["2017-roc.csv"].parent.iterdir()) == set(written.values())
    assert [path.read_bytes()[1:4] for path in written.values() if path.suffix == ".png"] == [b"PNG"] * 6
    assert pd.read_csv(written["2017-supervision.csv"])["paper_c_index"].count() == 16 * 4
    assert pd.read_csv(written["2013-spacing.csv"])["paper_c_index"].count() == 3 * 16 * 2
    assert pd.read_csv(written["2017-starts.csv"])["most_common"].isin([0.5, 1]).all()


def test_supervision_recovers_the_outcomes_component(written):
    table = pd.read_csv(written["2017-supervision.csv"])
    weak_link = table.query("side == 'y' and component == 2 and mu_xz == 0 and w_u0 == 0.2")
    by_mu = weak_link.groupby("mu_yz")["c_index_by_side"].mean()
    assert by_mu[0.8] > by_mu[0] + 0.2


def test_in_heavy_noise_the_closest_knots_beat_wider_ones_and_none(written):
    table = pd.read_csv(written["2013-spacing.csv"]).query("side == 'y' and noise == 40")
    assert table.groupby("spacing")["c_index"].mean().idxmax() == 2


def test_only_the_papers_protocol_predicts_noise(written):
    table = pd.read_csv(written["2017-roc.csv"]).query("outcome == 'noise' and side == 'y' and mu_yz == 0.8")
    areas = table.set_index("protocol")["auc"]
    assert areas["fitted once"] > 0.75
    assert areas["refitted"] == pytest.approx(0.5, abs=0.15)


def test_accuracy_equals_scikit_learns_recalls():
    selected, truth = np.random.default_rng(0).random((2, 1, 200)) < 0.3
    specificity, sensitivity = recall_score(truth[0], selected[0], average=None)
    np.testing.assert_allclose(
        accuracy(selected, truth)[:, 0], [sensitivity, specificity, sensitivity + specificity - 1]
    )


def test_components_are_paired_with_the_truth_jointly_or_by_side():
    data = rbf_spls_2013(np.random.default_rng(0))
    trial = Simulation(data, square_basis(0))
    x, y = data.true_x.T.astype(float), np.column_stack([trial.basis.reduce(each) for each in data.true_images["y"]])
    both_swapped = pd.DataFrame(trial.accuracies(trial.selection({"x": x[:, ::-1], "y": y[:, ::-1]})))
    assert (both_swapped["c_index"] == 1).all()
    crossed = pd.DataFrame(trial.accuracies(trial.selection({"x": x, "y": y[:, ::-1]})))
    assert (crossed["c_index"] < 0).sum() == 2
    assert (crossed["c_index_by_side"] == 1).all()


@pytest.mark.parametrize(("run", "name"), [(reproduce, "2017-maps.png"), (calibrate, "auc-intervals.csv")])
def test_nothing_is_overwritten(tmp_path, run, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        run(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("run", [reproduce, calibrate])
def test_a_cancelled_run_leaves_no_file(tmp_path, run):
    def cancel(step, done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        run(tmp_path, progress=cancel)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("wrong", [{"replicates": 1}, {"replicates": 2.5}, {"seed": -1}], ids=str)
def test_a_wrong_count_is_named(tmp_path, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        reproduce(tmp_path, **wrong)
