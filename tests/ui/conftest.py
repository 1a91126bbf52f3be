import shutil

import pytest


@pytest.fixture(scope="session")
def small_toml(tmp_path_factory, sample_toml):
    """The sample's clinical columns against each other, for tests that need no pictures."""
    folder = tmp_path_factory.mktemp("columns")
    shutil.copy(sample_toml.parent / "clinical.csv", folder)
    (folder / "study.toml").write_text(
        '[clinical]\npath = "clinical.csv"\nid = "PTID"\ndiagnosis = "DX"\ncase = "AD"\n'
        '[x.person]\ncolumns = ["AGE", "CDRSB"]\n[y.tests]\ncolumns = ["ADAS13", "MMSE"]\n[model]\nn_components = 1\n'
    )
    return folder / "study.toml"
