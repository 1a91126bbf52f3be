import shutil

import pytest

from tests.browser import portrait, served

STATED = "\n[model]\nn_components = 2\nmu_yz = 0.5\nkeep_x = 25\nkeep_y = 400\n"  # so that no fold has to choose


def pytest_exception_interact(node, report):
    """A failure does not pass through the fixture that opened the page."""
    if (page := getattr(node, "funcargs", {}).get("page")) and not page.is_closed():
        report.sections.append(("browser", portrait(page)))


@pytest.fixture(scope="session")
def stated_toml(tmp_path_factory, sample_toml):
    """A copy of the sample, in a folder that tests may add to."""
    folder = shutil.copytree(sample_toml.parent, tmp_path_factory.mktemp("data") / "étude 1")
    (folder / "study.toml").write_text(sample_toml.read_text() + STATED)
    return folder / "study.toml"


@pytest.fixture(scope="session")
def address(stated_toml):
    with served(stated_toml) as url:
        yield url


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
