"""Fixtures for every test folder. The build under test is $EMBERCL_BUILD_DIR, or build/release."""

import os
from pathlib import Path

import pytest

from support import accuracy, decoders, models, sessions
from support.cli import Embercl
from support.device import device_report
from support.manual import ROOT


def pytest_configure():
    # A developer's own settings must not reach the code under test. The choice of device may.
    for key in ("CACHE_DIR", "CACHE_MODE", "CACHE_MAX_SIZE", "CACHE_SEED_DIRS", "PRECISION"):
        os.environ.pop(f"EMBERCL_{key}", None)
    # NumPy's idle threads would spin in each process that a test starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # One driver cache for all tests. A test of an empty one gives its processes another.
    os.environ.setdefault("POCL_CACHE_DIR", str(Path.home() / ".cache" / "embercl-tests" / "pocl"))


def _built(path):
    assert path.exists(), f"{path} is missing: run `make build`, or set EMBERCL_BUILD_DIR"
    return path


@pytest.fixture(scope="session")
def build_dir():
    return _built(sessions.build_dir())


@pytest.fixture(scope="session")
def command(build_dir):
    """The path of the `embercl` program."""
    return _built(build_dir / "bin" / "embercl")


@pytest.fixture
def embercl(command, tmp_path):
    """Calls the program in the test's own folder."""
    return Embercl(command, tmp_path)


@pytest.fixture(scope="session")
def device(command):
    """The report of the device under test."""
    return device_report(command)


@pytest.fixture(scope="session")
def plugin(build_dir):
    """The path of libembercl.so."""
    return _built(build_dir / "lib" / "libembercl.so")


@pytest.fixture
def package(plugin, monkeypatch):
    """The Python package of this checkout, on the plugin under test."""
    monkeypatch.syspath_prepend(ROOT / "plugin" / "hosts" / "python")
    import onnxruntime_ep_embercl

    monkeypatch.setattr(onnxruntime_ep_embercl, "get_library_path", lambda: str(plugin))
    return onnxruntime_ep_embercl


@pytest.fixture(scope="session")
def relative_error():
    """relative_error(actual, expected)"""
    return accuracy.relative_error


@pytest.fixture(scope="session")
def decoder(tmp_path_factory):
    """The path of the model of `support.decoders`."""
    return decoders.write(tmp_path_factory.mktemp("decoder"))


@pytest.fixture(scope="session")
def model_path():
    """model_path(name), for a name in `support.models.NAMES`."""
    return models.path
