"""Memory, threads and sizes under load, on the whole stack. `pytest -s` shows the figures."""

import inspect

import pytest

from support.layer import events
from support.sessions import run_python
from system.load import scenarios

SCENARIOS = [
    name
    for name, function in inspect.getmembers(scenarios, inspect.isfunction)
    if function.__module__ == scenarios.__name__ and not name.startswith("_")
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, build_dir, device, tmp_path):
    variables = events.environment(build_dir, tmp_path / "events")
    result = run_python(f"from system.load import scenarios; scenarios.{scenario}()", **variables)
    print(f"On {device['name']}: {result.stdout}")
    assert result.returncode == 0, result.stderr
