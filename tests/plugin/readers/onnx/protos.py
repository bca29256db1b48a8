"""Models spelled out field by field, including those that onnx's checker would refuse."""

import numpy as np
from onnx import TensorProto, helper

X = np.array([-2, -0.5, 1, 3], np.float32)

node = helper.make_node


def value(name, shape=(4,), element_type=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element_type, shape)


def model(nodes, inputs=("x",), outputs=("y",), initializers=(), functions=(), **graph_fields):
    """A name among the inputs is a vector like X. A name among the outputs has no stated type."""
    inputs = [value(i) if isinstance(i, str) else i for i in inputs]
    outputs = [helper.make_empty_tensor_value_info(o) if isinstance(o, str) else o for o in outputs]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, initializers, **graph_fields)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=10)


def constants_model(*tensors):
    """A model whose outputs are these initializers."""
    return model([], inputs=[], outputs=[t.name for t in tensors], initializers=tensors)


def function(name, inputs, outputs, nodes, **fields):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, outputs, nodes, opsets, **fields)


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def with_reference(proto, attribute, attribute_type, reference):
    proto.attribute.add(name=attribute, type=attribute_type, ref_attr_name=reference)
    return proto


def branch(nodes, output):
    return helper.make_graph(nodes, "branch", [], [value(output)])


def varint(number):
    rest, low = divmod(number, 128)
    return bytes([low | 128]) + varint(rest) if rest else bytes([low])


def field(number, payload):
    """An encoded field that holds a message or a string."""
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def model_bytes(graph):
    """An encoded model around an encoded graph."""
    return b"\x08\x0a" + field(7, graph) + field(8, b"\x10\x11")
