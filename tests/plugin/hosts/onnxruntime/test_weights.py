"""Weights that the device cannot hold, and weights that the application replaces."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper

from support.builder import Builder
from support.layer import events
from support.sessions import plugin_session, run_python

LIMIT = 1 << 20
RUN_BESIDE_THE_CPU = """
    import sys
    import numpy as np
    from support.sessions import cpu_session, plugin_session

    inputs = {"rows": np.int64([3, 1000])}
    session = plugin_session(sys.argv[1], allow_cpu=True, optimize=False)
    expected = cpu_session(sys.argv[1]).run(None, inputs)
    np.testing.assert_array_equal(session.run(None, inputs), expected)
"""


def table(columns, dtype=np.float32):
    return np.random.default_rng(0).integers(0, 99, (1024, columns)).astype(dtype)


def fed_table(net):
    name = net.constant(table(257))
    return net.input(name, [1024, 257])


# The table, and how many nodes must stay. 256 columns of floats are just the limit.
TABLES = {
    "fits": (lambda net: table(256), 0),
    "stored": (lambda net: table(257), 1),
    "overridable": (fed_table, 1),
    "transposed": (lambda net: net.node("Transpose", table(257).T), 2),
    "widened": (lambda net: net.node("Cast", table(257, np.int8), to=TensorProto.FLOAT), 2),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_weight_past_the_largest_allocation_stays_on_the_cpu(build_dir, tmp_path, kind):
    make_table, staying = TABLES[kind]
    net = Builder()
    rows = net.input("rows", [2], TensorProto.INT64)
    net.output(net.node("Neg", net.node("Gather", make_table(net), rows)))
    onnx.save(net.model(), tmp_path / "model.onnx")
    layer = events.environment(build_dir, tmp_path / "log", max_alloc_size=LIMIT)
    result = run_python(RUN_BESIDE_THE_CPU, tmp_path / "model.onnx", **layer)
    assert result.returncode == 0, result.stderr
    if staying:
        assert f"{staying} of {staying + 1} nodes stay on" in result.stderr
        assert f"1052672 bytes, and the device's largest allocation is {LIMIT}" in result.stderr
    else:
        assert "stay on" not in result.stderr


STORED, REPLACEMENT = np.full(8, 1, np.float32), np.full(8, 5, np.float32)


def weight_minus_input():
    net = Builder()
    net.output(net.node("Sub", net.constant(STORED), net.input("x", [8])))
    return net.model(), net.initializers[0].name


def weight_in_use(model, replace):
    """`replace(settings, value)` puts the replacement into the session's options."""
    settings, value = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(REPLACEMENT)
    replace(settings, value)
    session = plugin_session(model, settings=settings)
    return session.run(None, {"x": np.zeros(8, np.float32)})[0].tolist()


def test_the_host_hides_add_initializer_as_the_manual_warns():
    """Once the host shows the replacement, this fails, and the warning can leave the manual."""
    model, name = weight_minus_input()
    assert weight_in_use(model, lambda s, value: s.add_initializer(name, value)) == [1] * 8


def test_add_initializer_replaces_a_weight_that_is_also_an_input():
    model, name = weight_minus_input()
    model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [8]))
    assert weight_in_use(model, lambda s, value: s.add_initializer(name, value)) == [5] * 8


def test_add_external_initializers_replaces_a_weight(tmp_path):
    model, name = weight_minus_input()
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)
    assert weight_in_use(path, lambda s, v: s.add_external_initializers([name], [v])) == [5] * 8
