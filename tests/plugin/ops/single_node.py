"""Models of one node, and their results on the plugin and on ONNX Runtime's CPU provider."""

import os

import numpy as np
import pytest
from onnx import helper, numpy_helper

from support.sessions import cpu_session, plugin_session

_random = np.random.default_rng(0)


def reals(*shape, dtype=np.float32):
    return _random.standard_normal(shape).astype(dtype)


def integers(low, high, *shape, dtype=np.int64):
    return _random.integers(low, high, shape).astype(dtype)


def some_of(cases):
    """Each case takes a driver about a second to build."""
    return cases[:: 1 if os.getenv("EMBERCL_TEST_ALL_NODES") else 6]


class Node:
    """An array is an input of the model, a list or NumPy scalar a constant, and None left out."""

    def __init__(self, op, *inputs, outputs=1, opset=22, **attributes):
        self.op, self.inputs, self.attributes = op, inputs, attributes
        self.outputs, self.opset = outputs, opset
        self.feeds = {f"x{i}": x for i, x in enumerate(inputs) if isinstance(x, np.ndarray)}

    def __str__(self):
        return self.op

    def model(self):
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        outputs = [f"y{i}" for i in range(self.outputs)]
        domain, _, op = self.op.rpartition(".")
        graph = helper.make_graph(
            [helper.make_node(op, names, outputs, "subject", domain=domain, **self.attributes)],
            op,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in self.feeds.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [
                numpy_helper.from_array(_constant(x), name)
                for name, x in zip(names, self.inputs, strict=True)
                if name and name not in self.feeds
            ],
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def on_plugin(self):
        return plugin_session(self.model(), optimize=False).run(None, self.feeds)

    def on_cpu(self):
        return cpu_session(self.model()).run(None, self.feeds)


def _constant(value):
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def assert_same(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            tolerance = 2e-3 if theirs.dtype == np.float16 else 2e-5
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance * scale)
        else:
            np.testing.assert_array_equal(ours, theirs)


def open_model(nodes):
    """The model of nodes that differ only in their inputs. Extents that differ are open."""
    model = nodes[0].model()
    for port in model.graph.input:
        for axis, extent in enumerate(port.type.tensor_type.shape.dim):
            if len({node.feeds[port.name].shape[axis] for node in nodes}) > 1:
                extent.ClearField("dim_value")
    return model


def assert_same_in_one_session(nodes):
    model = open_model(nodes)
    ours, theirs = plugin_session(model, optimize=False), cpu_session(model)
    for node in nodes:
        assert_same(ours.run(None, node.feeds), theirs.run(None, node.feeds))


def assert_left_to_the_cpu(node):
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        plugin_session(node.model(), optimize=False)
    split = plugin_session(node.model(), optimize=False, allow_cpu=True)
    assert_same(split.run(None, node.feeds), node.on_cpu())


def assert_out_of_range(node, name, bad_values):
    """Each of the values, as the last element of that input, fails its run alone."""
    session = plugin_session(node.model(), optimize=False)
    for value in bad_values:
        changed = node.feeds[name].copy()
        changed.flat[-1] = value
        with pytest.raises(Exception, match=r"subject.*out of range"):
            session.run(None, {**node.feeds, name: changed})
    assert_same(session.run(None, node.feeds), node.on_cpu())
