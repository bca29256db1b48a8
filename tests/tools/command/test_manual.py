"""The manual's examples of the `embercl` command work as they are written."""

import shlex
import sys

import numpy as np

from support.manual import PAGES, commands


def test_the_examples_run(embercl, adder, tmp_path):
    adder.rename(tmp_path / "model.onnx")
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.ones((8, 4), np.float32))
    for program, *arguments in map(shlex.split, commands(*PAGES)):
        if program == "embercl":
            assert embercl(*arguments, env={"EMBERCL_PYTHON": sys.executable}).stdout
    assert np.all(np.load(tmp_path / "out/0.npy") == 2)
