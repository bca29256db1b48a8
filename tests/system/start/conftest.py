import contextlib
import shutil

import pytest

from system.start import harness


@pytest.fixture
def start(build_dir, tmp_path):
    """start(case, cache, *flags, ...) runs a process to its end; start.begin(...) does not wait."""
    with contextlib.closing(harness.Launcher(build_dir, tmp_path)) as launcher:
        yield launcher


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    return harness.classifier(tmp_path_factory.mktemp("case"))


@pytest.fixture(scope="session")
def cold(build_dir, case, tmp_path_factory):
    """A finished cold start of `case`. Its cache is `cold.folder.parent / "cache"`."""
    folder = tmp_path_factory.mktemp("cold")
    with contextlib.closing(harness.Launcher(build_dir, folder)) as launcher:
        finished = launcher(case, folder / "cache")
    assert finished.builds > 0
    return finished


@pytest.fixture
def cache(tmp_path):
    """A directory that does not exist yet."""
    return tmp_path / "cache"


@pytest.fixture
def filled(cold, tmp_path):
    """A copy of the cache that `cold` left."""
    return shutil.copytree(cold.folder.parent / "cache", tmp_path / "filled")
