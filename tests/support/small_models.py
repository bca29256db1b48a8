"""Tiny models for tests of the hosts. They share one kernel where they can, to compile little."""

import numpy as np

from support.builder import Builder


def difference():
    """y = a - b, for vectors of any length."""
    net = Builder()
    net.output(net.node("Sub", net.input("a", ["n"]), net.input("b", ["n"]), name="y"))
    return net.model()


def vectors(names, length=8, seed=0):
    random = np.random.default_rng(seed)
    return {name: random.standard_normal(length, np.float32) for name in names}


def host_node(net, value, name=None):
    """Adds y = 3 (x - 1) as an operator that only ONNX Runtime has."""
    return net.node("Scaler", value, name=name, domain="ai.onnx.ml", offset=[1.0], scale=[3.0])


class Classifier:
    """softmax(relu(x W + b)), for any number of rows. It needs several kernels."""

    def __init__(self, width=32, classes=24, seed=0):
        random = np.random.default_rng(seed)
        self.width = width
        self.weights = random.standard_normal((width, classes), np.float32) / np.float32(width**0.5)
        self.bias = random.standard_normal(classes, np.float32)

    def model(self, name="model"):
        net = Builder()
        product = net.node("MatMul", net.input("x", ["rows", self.width]), self.weights)
        net.output(net.node("Softmax", net.node("Relu", net.node("Add", product, self.bias))))
        return net.model(name)

    def inputs(self, rows, seed=0):
        return np.random.default_rng(seed).standard_normal((rows, self.width), np.float32)

    def expected(self, x):
        powers = np.exp(np.maximum(x.astype(np.float64) @ self.weights + self.bias, 0))
        return powers / powers.sum(axis=1, keepdims=True)
