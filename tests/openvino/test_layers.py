"""Layers against OpenVINO's own results."""

import numpy as np
import pytest

from support import ir
from support.ir import ops, ov
from support.ir_layers import CASES


@pytest.mark.parametrize("name", CASES)
def test_a_layer_means_what_it_does_in_openvino(embercl, tmp_path, name):
    results = [ops.result(output) for output in CASES[name]()]
    path = ir.save(ov.Model(results, []), tmp_path / "model.xml")
    pairs = zip(embercl.run(path), ir.reference(path, {}), strict=True)
    for index, (actual, expected) in enumerate(pairs):
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-5, err_msg=f"{index}", strict=True)
