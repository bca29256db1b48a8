"""A quick share of the random graphs. `python -m system.random_graphs` runs any number."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import sessions
from system.random_graphs.comparison import difference, find_faults
from system.random_graphs.generator import generate

TESTS = Path(__file__).parents[2]


def test_graphs_match_the_cpu_provider(plugin):
    assert find_faults(range(8), optimize=True) == []


@pytest.mark.parametrize(("precision", "first", "count"), [("f32", 100, 50), ("f16", 200, 20)])
def test_graphs_match_on_a_simulated_gpu(plugin, precision, first, count):
    options = [f"--precision={precision}", f"--first={first}", f"--count={count}"]
    done = subprocess.run(
        [
            TESTS / "cl_kernels" / "oclgrind.sh",
            sys.executable,
            "-m",
            "system.random_graphs",
            *options,
        ],
        env={**os.environ, "PYTHONPATH": str(TESTS)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "On Oclgrind" in done.stdout
    assert f"{count} of {count} graphs compared" in done.stdout


def test_a_seed_gives_the_same_results_alone_as_among_others():
    alone, together = generate([7]), generate([5, 6, 7])
    expected = sessions.cpu_session(alone.model).run(None, alone.feeds[1])
    outputs = sessions.cpu_session(together.model).run(None, together.feeds[1])
    assert together.seeds.count(7) == len(expected) > 0
    for actual, wanted in zip(outputs[-len(expected) :], expected, strict=True):
        assert difference(actual, wanted, 1e-6) is None


@pytest.mark.parametrize("wrong", [0.01, np.nan])
def test_one_wrong_element_is_a_fault(wrong):
    expected = np.linspace(-1, 1, 1500, dtype=np.float32)
    actual = expected.copy()
    actual[700] += wrong
    assert "error" in difference(actual, expected, 1e-4)
