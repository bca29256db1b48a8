"""Feeding an initializer that is also a graph input, with the CPU provider for reference."""

import numpy as np
import pytest
from onnx import TensorProto

import onnxruntime_ep_embercl as package
from support import dense, sessions
from support.builder import Builder

pytestmark = pytest.mark.installed

X = dense.inputs()
OTHER_WEIGHTS = np.ascontiguousarray(dense.WEIGHTS[::-1])


@pytest.fixture
def path(embercl):
    """reshape(relu(x W), S). W and S may be overridden, and W is listed before x."""
    net = Builder()
    weights = net.input(net.constant(dense.WEIGHTS), [24, 10])
    product = net.node("MatMul", net.input("x", ["batch", 24]), weights)
    shape = net.input(net.constant(np.array([-1, 10])), ["rank"], TensorProto.INT64)
    net.output(net.node("Reshape", net.node("Relu", product), shape))
    return embercl.save(net.model())


def check(y, path, feeds):
    expected = sessions.cpu_session(path).run(None, feeds)[0]
    np.testing.assert_allclose(y, expected, atol=1e-4, strict=True)


def test_one_that_is_not_named_stays_a_constant(path):
    model = package.Core().compile_model(path)
    assert [port.name for port in model.inputs] == ["x"]
    assert model.report()["weight_bytes"] >= dense.WEIGHTS.nbytes
    dense.check(model(X)[0], X)
    with pytest.raises(package.Error, match='"constant_0" .* name it in `shapes`'):
        model({"x": X, "constant_0": OTHER_WEIGHTS})


def test_those_that_are_named_follow_the_models_own_inputs(path):
    model = package.Core().compile_model(path, shapes={"constant_1": [3], "constant_0": [24, 10]})
    assert [port.name for port in model.inputs] == ["x", "constant_0", "constant_1"]
    for weights, shape in ((OTHER_WEIGHTS, [3, 5, 2]), (dense.WEIGHTS, [30])):
        feeds = {"x": X, "constant_0": weights, "constant_1": np.array(shape)}
        check(model(feeds)[0], path, feeds)


def test_the_command_feeds_one_that_is_given(embercl, path):
    feeds = {"x": X, "constant_0": OTHER_WEIGHTS}
    check(embercl.run(path, **feeds)[0], path, feeds)
    report = embercl.json("inspect", path, "--shape", "constant_0=24x10")
    assert [port["name"] for port in report["inputs"]] == ["x", "constant_0"]
    assert [port["name"] for port in report["overridable"]] == ["constant_1"]
    wrong = embercl.input_flags({"x": X, "constant_0": X})
    assert "must have shape [24, 10]" in embercl.error("run", path, *wrong)
