"""Layers with random attributes, against OpenVINO's CPU plugin."""

import numpy as np
import pytest

from support import ir, ir_draws


def misleads_the_cpu_plugin(model):
    """The manual's difference, for a StridedSlice with both a new axis and an index."""
    layers = [op.get_attributes() for op in model.get_ops() if op.get_type_name() == "StridedSlice"]
    return any(1 in masks["new_axis_mask"] and 1 in masks["shrink_axis_mask"] for masks in layers)


def reference(name, seed):
    # From constants OpenVINO folds the layer, with other code than its plugin runs.
    model, feeds = ir_draws.drawn_model(name, seed, "fixed")
    if misleads_the_cpu_plugin(model):
        model, feeds = ir_draws.drawn_model(name, seed, "constant")
    return ir.reference(model, feeds)


def check(core, folder, name, seed, form):
    expected = reference(name, seed)
    model, feeds = ir_draws.drawn_model(name, seed, form)
    path = ir.save(model, folder / f"{form}{seed}.xml")
    results = core.compile_model(path)(dict(enumerate(feeds)))
    for index, wanted in enumerate(expected):
        if name == "average_pool":
            wanted = np.nan_to_num(wanted)  # The manual's difference, for an empty window.
        # A mean of integers that lies halfway may be rounded to either side.
        rounds = name in ("interpolate", "average_pool") and wanted.dtype.kind != "f"
        differences = {"rtol": 1e-4, "atol": 1 if rounds else 1e-4}
        np.testing.assert_allclose(
            results[index], wanted, **differences, err_msg=path.name, strict=True
        )


@pytest.mark.parametrize("name", ir_draws.LAYERS)
def test_a_few_draws_match_openvino(package, tmp_path, name):
    core = package.Core()
    for seed in range(5):
        check(core, tmp_path, name, seed, "constant")


@pytest.mark.slow
@pytest.mark.parametrize("name", ir_draws.LAYERS)
def test_many_draws_match_openvino(package, tmp_path, name):
    core = package.Core()
    for seed in range(5, 105):
        check(core, tmp_path, name, seed, {0: "fixed", 1: "open"}.get(seed % 10, "constant"))
