"""Resampling and image reduction on two Dask worker processes, on loopback."""

from dataclasses import replace

import numpy as np
import pytest

import smsma_viz as sv
from smsma_viz.core.progress import silent
from smsma_viz.evaluation.held_out import predict_fold
from smsma_viz.evaluation.permutation import permute
from smsma_viz.evaluation.resampling import folds, resample, without
from smsma_viz.evaluation.stability import bootstrap
from smsma_viz.model.fit import Fit
from smsma_viz.model.settings import Settings
from smsma_viz.model.stores.store import Store
from smsma_viz.study import cache
from tests.analysis.studies import study_of, tables
from tests.arrays import as_problem, factor_blocks
from tests.studies import IDS, write_images

distributed = pytest.importorskip("distributed")
SETTINGS = Settings(mu_yz=0.5, keep_x=8, keep_y=0.2)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as made:
        yield made


def evidence(problem):
    fit = Fit(problem.whole(scale=True), SETTINGS)
    plans = [(rows, SETTINGS) for rows in folds(problem, 5, np.random.default_rng(0))]
    tests = permute(problem, fit, 59, 2, 0, silent)
    return [
        np.concatenate([each.evidence["outcome"]["y"] for each in resample(predict_fold, problem, plans, "", silent)]),
        [tests.outcome, *tests.association],
        bootstrap(problem, fit, 12, 0, silent).frequency["c"],
    ]


def test_the_same_seed_gives_the_same_result(cluster):
    problem = as_problem(*factor_blocks(0, strength=0.3))
    local = evidence(problem)
    with distributed.Client(cluster) as client:
        remote = evidence(problem)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert all(executed.values())
    for found, expected in zip(remote, local, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_the_data_reach_each_worker_once(cluster, tmp_path):
    class Stamp:
        """Leaves a line in a file named after each process that unpacks it."""

        def __reduce__(self):
            return arrive, ()

    def arrive():
        import os

        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write("arrived\n")
        return Stamp()

    def worker_of(problem, plan):
        import os

        return os.getpid()

    x, y, z = factor_blocks(0)
    problem = as_problem(x, y, z)
    problem.x["a"].stamp = Stamp()
    with distributed.Client(cluster) as client:
        client.amm.stop()  # It drops idle copies at moments of its own choosing.
        workers = set()
        for each in (problem, problem, without(problem, np.arange(5))):
            workers |= set(resample(worker_of, each, range(40), "", silent))
    assert len(workers) == 2
    assert [(tmp_path / str(pid)).read_text() for pid in workers] == ["arrived\n"] * 2


def test_images_are_reduced_on_the_workers(cluster, tmp_path, monkeypatch):
    def reduced(cache):
        monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / cache))
        return sv.Study(y=sv.Images("mri/{subject}.nii")).cohort().blocks["y"].values

    write_images(tmp_path, "mri/{}.nii", IDS)
    monkeypatch.chdir(tmp_path)  # which the workers do not follow
    local = reduced("local")
    monkeypatch.setattr("smsma_viz.modalities.volumes.stream.Reducer.__call__", None)  # in this process only
    with distributed.Client(cluster):
        np.testing.assert_array_equal(reduced("remote"), local)


def test_a_scan_is_the_same_on_the_workers(cluster):
    local = sv.scan(study_of(*tables()), progress=silent)
    with distributed.Client(cluster) as client, distributed.get_task_stream(client) as stream:
        remote = sv.scan(study_of(*tables()), progress=silent)
    assert stream.data
    np.testing.assert_allclose(remote.links("a")["p"], local.links("a")["p"], rtol=1e-4)
    np.testing.assert_allclose(remote.outcome("d")["p_corrected"], local.outcome("d")["p_corrected"], rtol=1e-4)


@pytest.mark.parametrize("is_shared", [True, False], ids=["shared cache", "cache out of reach"])
def test_workers_read_cached_blocks_for_themselves(cluster, tmp_path, monkeypatch, is_shared):
    write_images(tmp_path, "mri/{}.nii", IDS)
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / "cache"))
    block = sv.Study(y=sv.Images(tmp_path / "mri/{subject}.nii")).cohort().blocks["y"]
    problem = replace(as_problem({}, {"y": block.values.T}), y={"y": Store(block.values, "y", block.reread)})
    problem.y["y"].was_sent = True
    if not is_shared:
        cache.clear()

    def seen(problem, plan):
        return hasattr(problem.y["y"], "was_sent"), problem.y["y"][:]

    with distributed.Client(cluster):
        for was_sent, values in resample(seen, problem, range(4), "", silent):
            assert was_sent != is_shared
            np.testing.assert_array_equal(values, block.values)
