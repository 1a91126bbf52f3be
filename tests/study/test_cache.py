import errno
import os
import subprocess
import sys

import numpy as np
import pytest

from smsma_viz import Images, Study
from smsma_viz.core.progress import Cancelled
from smsma_viz.study import cache
from tests.studies import IDS, clinical_frame, write_images


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / "cache"))
    write_images(tmp_path, "{}.nii")


@pytest.fixture
def read(tmp_path):
    def read(outcome="MMSE", x=("AGE",), **options):
        """The image block's values, and whether the images were read for it."""
        steps = []
        study = Study(x=x, y=Images(tmp_path / "{subject}.nii", **options), clinical=clinical_frame(), outcome=outcome)
        return study.cohort(lambda *step: steps.append(step)).y["y"].values, bool(steps)

    return read


def test_only_a_change_to_the_block_reads_it_again(tmp_path, read):
    first, slow = read()
    again, slow_again = read(outcome="ADAS", x=["BMI"])
    assert slow and not slow_again
    np.testing.assert_array_equal(first, again)
    assert read(spacing=3)[1]
    write_images(tmp_path, "{}.nii", IDS[:1], scales=[1.1])
    assert not np.array_equal(read()[0], first)


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_only_the_owner_can_read_it(read):
    read()
    assert [path.stat().st_mode & 0o077 for path in (cache.folder(), cache.entries()[0].path)] == [0, 0]


def test_it_can_be_listed_and_cleared_without_touching_other_files(read):
    read()
    (cache.folder() / "notes.txt").write_text("mine")
    [entry] = cache.entries()
    assert entry.kind == "images" and cache.clear() == entry.size
    assert [path.name for path in cache.folder().iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: data[:3000] + b"\1" * 500 + data[3500:]])
def test_a_damaged_entry_is_rebuilt(read, damage):
    first, _ = read()
    path = cache.entries()[0].path
    path.write_bytes(damage(path.read_bytes()))
    again, slow = read()
    np.testing.assert_array_equal(first, again)
    assert slow and not read()[1]


def test_a_full_disk_fails_nothing_and_leaves_nothing(read, monkeypatch):
    def full(handle):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert read()[1] and not list(cache.folder().iterdir())


def test_a_folder_that_cannot_be_made_fails_nothing(tmp_path, read, monkeypatch):
    monkeypatch.setenv("SMSMA_VIZ_CACHE", str(tmp_path / "001.nii" / "cache"))
    assert read()[1] and cache.entries() == []


def test_a_cancelled_study_can_be_read_later(tmp_path):
    def cancel(*step):
        raise Cancelled

    study = Study(y=Images(tmp_path / "{subject}.nii"))
    with pytest.raises(Cancelled):
        study.cohort(cancel)
    assert cache.entries() == [] and study.subjects == IDS


def test_two_processes_share_it(tmp_path):
    code = "import sys, smsma_viz as sv;print(sv.Study(y=sv.Images(sys.argv[1])).cohort().y['y'].values.sum())"
    command = [sys.executable, "-c", code, str(tmp_path / "{subject}.nii")]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert len({float(run.communicate()[0]) for run in runs}) == 1
    assert len(list(cache.folder().iterdir())) == 1


def test_a_process_killed_while_writing_leaves_no_entry(tmp_path, read, monkeypatch):
    code = (
        "import os, sys, psutil, smsma_viz as sv; os.fsync = lambda handle: psutil.Process().kill();"
        "sv.Study(y=sv.Images(sys.argv[1])).cohort()"
    )
    assert subprocess.run([sys.executable, "-c", code, str(tmp_path / "{subject}.nii")]).returncode
    [partial] = cache.folder().iterdir()
    assert cache.entries() == []
    monkeypatch.setattr(cache, "ABANDONED_SECONDS", -1)
    assert read()[1] and not partial.exists() and len(cache.entries()) == 1
