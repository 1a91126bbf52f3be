import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import smsma_viz as sv
from tests.browser import chromium, has_chromium

settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SMSMA_VIZ_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def public_data():
    """Public data sets kept beside the checkout; tests that need them skip without them."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def sample_toml():
    return Path(__file__).parents[1] / "sample_data" / "study.toml"


@pytest.fixture(scope="session")
def sample(sample_toml, private_cache):
    return sv.Study.from_toml(sample_toml)


@pytest.fixture(scope="module")
def browser():
    if not has_chromium():
        pytest.skip("Chromium is not installed, and Playwright could not fetch it")
    with chromium() as launched:
        yield launched
