"""Compiling for ranges of shapes, through the Python package."""

import numpy as np
import pytest

import onnxruntime_ep_embercl as embercl
from support.builder import Builder


def softmax():
    net = Builder()
    net.output(net.node("Softmax", net.input("x", ["rows", "columns"])))
    return net.model().SerializeToString()


def test_no_shape_within_the_ranges_needs_a_plan_or_a_program_and_others_still_run():
    model = embercl.Core().compile_model(softmax(), ranges={"x": [(1, 50), 8]})
    loaded = model.report()
    for rows in (1, 17, 50):
        assert np.allclose(model(np.ones((rows, 8), np.float32))[0], 1 / 8)
    assert [model.report()[key] for key in ("plans", "programs")] == [
        loaded["plans"],
        loaded["programs"],
    ]
    assert np.allclose(model(np.ones((99, 5), np.float32))[0], 1 / 5)


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [({"z": [1]}, '"z"'), ({"x": [(5, 2), 8]}, "5..2"), ({"x": [(1, 2, 3), 8]}, "least, most")],
)
def test_a_bad_range_is_refused(ranges, cause):
    with pytest.raises(embercl.Error, match=cause):
        embercl.Core().compile_model(softmax(), ranges=ranges)
