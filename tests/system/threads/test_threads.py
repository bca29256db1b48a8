"""The whole plugin under ThreadSanitizer, from the build that `make build-tsan` makes."""

import os
import re
import subprocess
import sys

import onnx
import pytest

from support.manual import ROOT
from support.small_models import Classifier

BUILD = ROOT / "build" / "tsan"
ONLY_OUR_CODE = "ignore_noninstrumented_modules=1"

SESSIONS = """
import sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from support.sessions import plugin_session
from support.small_models import Classifier

net = Classifier()
shared = plugin_session(net.model(), cache_dir=sys.argv[1])

def serve(thread):
    own = plugin_session(net.model(), cache_dir=sys.argv[1])
    for run in range(20):
        x = net.inputs(1 + (13 * thread + 7 * run) % 40, seed=100 * thread + run)
        (y,) = (own if run % 5 == 0 else shared).run(None, {"x": x})
        np.testing.assert_allclose(y, net.expected(x), rtol=1e-4, atol=1e-6)

with ThreadPoolExecutor(8) as pool:
    print(len(list(pool.map(serve, range(8)))), "threads served")
"""


def run_sanitized(*command, **variables):
    assert (BUILD / "lib" / "libembercl.so").exists(), "run `make build-tsan`"
    # Older ThreadSanitizers do not start under the wide address randomization of newer kernels.
    may_turn_off = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
    launcher = ["setarch", "-R"] if may_turn_off else []
    settings = [f"{name}={value}" for name, value in variables.items()]
    return subprocess.run(
        [*launcher, "env", *settings, *command], capture_output=True, text=True, timeout=500
    )


@pytest.fixture
def eight_threads(tmp_path):
    onnx.save(Classifier().model(), tmp_path / "model.onnx")
    return [BUILD / "bin" / "eight_threads", tmp_path / "model.onnx", tmp_path / "cache"]


def test_eight_threads_on_the_c_api_are_right_and_race_nowhere(eight_threads, device):
    # Intel's driver orders its own threads with atomics, which the sanitizer cannot see.
    options = ONLY_OUR_CODE if device["platform"].startswith("Intel") else ""
    for _start in ("cold", "warm"):
        result = run_sanitized(*eight_threads, TSAN_OPTIONS=options)
        assert result.returncode == 0, result.stderr
        assert result.stdout == "0 of 240 results are wrong\n"


def test_the_sanitizer_notices_threads_that_share_a_request(eight_threads):
    result = run_sanitized(*eight_threads, "misuse", TSAN_OPTIONS=ONLY_OUR_CODE)
    assert "ThreadSanitizer: data race" in result.stderr
    assert "libembercl.so" in result.stderr


def test_eight_threads_under_onnxruntime_are_right_and_race_nowhere(tmp_path):
    libraries = subprocess.check_output(["ldd", BUILD / "lib" / "libembercl.so"], text=True)
    result = run_sanitized(
        *(sys.executable, "-c", SESSIONS, tmp_path),
        LD_PRELOAD=re.search(r"=> (\S*libtsan\S*)", libraries)[1],
        # The sanitizer cannot see how the host orders its own threads.
        TSAN_OPTIONS=ONLY_OUR_CODE,
        EMBERCL_BUILD_DIR=BUILD,
        PYTHONPATH=os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(ROOT / "tests")])),
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout == "8 threads served\n"
