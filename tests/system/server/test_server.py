"""Life in a long-lived process: forks, signals, memory and changes of the cache."""

import inspect

import pytest

from support.layer import events
from support.sessions import run_python
from system.server import forks, lifetimes, memory

pytestmark = pytest.mark.installed

SCENARIOS = [
    f"{module.__name__}.{name}"
    for module in (forks, lifetimes, memory)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, build_dir, device, tmp_path, monkeypatch):
    if "on_a_cpu" in scenario and device["platform"] != "Portable Computing Language":
        pytest.skip("it limits the host's memory, which a GPU's buffers do not use")
    monkeypatch.chdir(tmp_path)
    result = run_python(
        f"import {scenario.rpartition('.')[0]}; {scenario}()",
        EMBERCL_BUILD_DIR=build_dir,
        MALLOC_PERTURB_=85,  # So that a use of freed memory shows.
        **events.environment(build_dir, tmp_path / "events"),
    )
    print(result.stdout)
    assert result.returncode == 0, result.stderr
