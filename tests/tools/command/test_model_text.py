"""Text from a model never reaches kernel source or build options."""

import numpy as np
from onnx import TensorProto

from support.builder import Builder
from support.layer import events


def network(mark):
    """Every text that a model is free to choose holds `mark`."""
    net = Builder()
    random = np.random.default_rng(0)
    x = net.input(f"x{mark}", [f"batch{mark}", 3, 8, 8])
    rows = net.input(f"rows{mark}", [2], TensorProto.INT64)
    weights = random.standard_normal((4, 3, 3, 3), np.float32)
    y = net.node("Conv", x, weights, name=f"conv{mark}")
    y = net.node("MaxPool", y, name=f"pool{mark}", kernel_shape=[2, 2])
    y = net.node("Gather", y, rows, name=f"gather{mark}", axis=1)
    net.output(net.node("Softmax", y, name=f"softmax{mark}"))
    model = net.model(f"graph{mark}")
    model.graph.initializer[0].name = model.graph.node[0].input[1] = f"weights{mark}"
    model.producer_name = model.doc_string = model.graph.node[0].doc_string = mark
    return model


def test_the_names_in_a_model_do_not_change_what_is_built(embercl, build_dir, tmp_path):
    def builds(mark, file):
        sources = tmp_path / f"{file}.sources"
        variables = events.environment(build_dir, tmp_path / "events", sources=sources)
        embercl("profile", embercl.save(network(mark), file), "--runs", 1, env=variables)
        return sorted(events.builds(sources))

    plain = builds("", "plain.onnx")
    assert plain
    assert builds('*/ "\n#error MARK\n -D MARK {} %s', "MARK.onnx") == plain
