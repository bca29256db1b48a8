import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import dense


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_examples_build_against_the_installed_package_and_run(build_dir, tmp_path):
    prefix, build, model = tmp_path / "prefix", tmp_path / "build", tmp_path / "dense.onnx"
    strict = "-Wall -Wextra -Wpedantic -Werror"
    output_of("cmake", "--install", build_dir, "--prefix", prefix)
    output_of(
        *("cmake", "-S", Path(__file__).parents[2] / "examples", "-B", build, "-G", "Ninja"),
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON",
        f"-DCMAKE_C_FLAGS=-std=c99 {strict}",
        f"-DCMAKE_CXX_FLAGS={strict}",
    )
    output_of("cmake", "--build", build)
    model.write_bytes(dense.model().SerializeToString())
    ones = np.ones((1, 24), np.float32)

    printed = output_of(build / "run_once", model, tmp_path / "cache")
    dense.check([[float(line) for line in printed.split()]], ones)
    assert any((tmp_path / "cache").iterdir())

    sums = re.findall(r"output sum (\S+)", output_of(build / "overlap", model, "3"))
    assert list(map(float, sums)) == pytest.approx([3 * dense.expected(ones).sum()] * 2, rel=1e-4)
