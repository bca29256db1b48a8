"""Models at the edge of the format: the reader takes and refuses what ONNX Runtime does."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from plugin.readers.onnx.protos import X, call, function, model, node, value
from support.sessions import cpu_session

RELU = [node("Relu", ["x"], ["y"])]
GELU = [node("Gelu", ["x"], ["y"], domain="com.microsoft")]
ADD = [node("Add", ["x", "w"], ["y"])]
W = numpy_helper.from_array(X * 2, "w")


def importing(proto, *opsets):
    del proto.opset_import[:]
    proto.opset_import.extend(helper.make_opsetid(*opset) for opset in opsets)
    return proto


def of_version(ir_version):
    proto = model(RELU)
    proto.ClearField("ir_version")
    proto.MergeFrom(type(proto)(ir_version=ir_version))
    return proto


def with_default(declared):
    return model(ADD, inputs=["x", declared], initializers=[W])


def calling(*functions):
    return model([call("F", ["x"], ["y"])], functions=functions)


def rectifier():
    return function("F", ["a"], ["b"], [node("Relu", ["a"], ["b"])])


def two_slopes():
    leaky = node("LeakyRelu", ["x"], ["y"], alpha=0.5)
    leaky.attribute.append(helper.make_attribute("alpha", 0.25))
    return model([leaky])


TAKEN = {
    "com.microsoft without an import": model(GELU),
    "ONNX's own domain without an import": importing(model(RELU), ("local", 1)),
    "any version of a domain of its own": importing(model(RELU), ("", 17), ("local", 99)),
    "an initializer given twice": model(ADD, initializers=[numpy_helper.from_array(X, "w"), W]),
    "a default for an open shape": with_default(value("w", ["n"])),
    "a default for an open rank": with_default(value("w", None)),
    "a default for an input without a type": with_default(helper.make_empty_tensor_value_info("w")),
    "an input whose type is in value_info": model(
        RELU, inputs=[helper.make_empty_tensor_value_info("x")], value_info=[value("x")]
    ),
    "a tool's note on a node": model([node("Relu", ["x"], ["y"], __note=1)]),
}

REFUSED = {
    'version 99 of the operator set "ai.onnx"': importing(model(RELU), ("", 99)),
    'version 9 of the operator set "com.microsoft"': importing(model(GELU), ("com.microsoft", 9)),
    'version 99 of the operator set "ai.onnx.ml"': importing(
        model(RELU), ("", 17), ("ai.onnx.ml", 99)
    ),
    "version 98 of the operator set": calling(importing(rectifier(), ("", 98))),
    "IR version 99": of_version(99),
    "no IR version": of_version(None),
    'the function "F" is defined twice': calling(rectifier(), rectifier()),
    'the attribute "alpha" is given twice': two_slopes(),
    '"w" is declared with another type': with_default(value("w", [4], TensorProto.INT32)),
    "or shape than its initializer has": with_default(value("w", [5])),
    "which is f32 of shape 4": with_default(value("w", [1, 4])),
}


@pytest.mark.parametrize("name", TAKEN)
def test_what_onnxruntime_takes_gives_its_result(embercl, name):
    expected = cpu_session(TAKEN[name]).run(None, {"x": X})
    np.testing.assert_allclose(embercl.run(TAKEN[name], x=X), expected, rtol=1e-5)


@pytest.mark.parametrize("cause", REFUSED)
def test_what_onnxruntime_refuses_is_refused_with_the_cause(embercl, cause):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        cpu_session(REFUSED[cause])
    assert cause in embercl.refusal(REFUSED[cause])
