import importlib
import os
import shutil
from pathlib import Path

import pytest

import foodgauge
from scenes import weighed_set


def unavailable(reason):
    """Skip on a user's machine. Where everything should be there, as in CI, fail."""
    (pytest.fail if os.environ.get("FOODGAUGE_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FOODGAUGE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        unavailable("the public data sets are absent: set FOODGAUGE_DATA")
    return folder


@pytest.fixture(scope="session")
def needs():
    """Import a module that only an extra brings."""

    def module(name):
        try:
            return importlib.import_module(name)
        except ImportError:
            return unavailable(f"{name} is not installed")

    return module


@pytest.fixture(scope="session")
def torch(needs):
    needs("timm")
    return needs("torch")


@pytest.fixture
def base_install(monkeypatch):
    """As if the extra `deep` were absent."""
    monkeypatch.setattr("foodgauge.learn.tuning.find_spec", lambda name: None)


@pytest.fixture(scope="session")
def browser(needs):
    program = shutil.which("chromium") or unavailable("chromium is not on the PATH")
    with needs("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def weighed(tmp_path_factory):
    """A sheet of 40 photos of ellipsoids, whose masses follow their volumes."""
    return weighed_set(tmp_path_factory.mktemp("weighed"), 40, seed=1)


@pytest.fixture(scope="session")
def trained(weighed):
    return foodgauge.train(weighed, "mass_g", weighed.parent / "mass.onnx", method="power-law,ridge")


@pytest.fixture(scope="session")
def model_path(weighed, trained):
    return weighed.parent / "mass.onnx"
