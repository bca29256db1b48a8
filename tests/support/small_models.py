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
