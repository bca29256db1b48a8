"""The examples in docs/command.md work as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np

MANUAL = Path(__file__).parents[2] / "docs" / "command.md"


def test_the_examples_run(embercl, adder, tmp_path):
    adder.rename(tmp_path / "model.onnx")
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.ones((8, 4), np.float32))
    examples = re.findall(r"^embercl (.*)$", MANUAL.read_text(), re.MULTILINE)
    for example in examples:
        assert embercl(*shlex.split(example)).stdout
    assert np.all(np.load(tmp_path / "out/0.npy") == 2)
