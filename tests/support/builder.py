"""A short way to write ONNX models."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Builder:
    """Collects nodes. Values are named by strings; an array given as an input is an initializer."""

    def __init__(self, opset=13):
        self.opset = opset
        self.nodes = []
        self.inputs = []
        self.outputs = []
        self.initializers = []

    def input(self, name, shape, element_type=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def output(self, value, shape=None, element_type=TensorProto.FLOAT):
        self.outputs.append(helper.make_tensor_value_info(value, element_type, shape))

    def constant(self, array):
        name = f"constant_{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(self, op, *inputs, name=None, **attributes):
        """Adds a node with one output, which has the node's name, and returns that name."""
        name = name or f"{op.lower()}_{len(self.nodes)}"
        inputs = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def graph(self, name="model"):
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.initializers)

    def model(self, name="model"):
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(d, 1) for d in sorted({n.domain for n in self.nodes} - {""})]
        ir_version = helper.find_min_ir_version_for(opsets[:1])
        return helper.make_model(self.graph(name), opset_imports=opsets, ir_version=ir_version)
