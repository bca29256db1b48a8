"""Inputs, outputs and threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from support.builder import Builder
from support.sessions import plugin_session
from support.small_models import difference, vectors


def test_inputs_and_outputs_are_matched_by_name():
    net = Builder()
    a, b, c = (net.input(name, [8]) for name in "abc")
    first, second = net.node("Sub", c, a), net.node("Sub", b, c)
    net.output(second)
    net.output(first)
    given = vectors("abc")
    results = plugin_session(net.model()).run(None, given)
    np.testing.assert_array_equal(results, [given["b"] - given["c"], given["c"] - given["a"]])


def test_sizes_may_change_between_runs_and_be_zero():
    session = plugin_session(difference())
    for length in (8, 0, 4096, 8):
        given = vectors("ab", length, seed=length)
        np.testing.assert_array_equal(session.run(None, given)[0], given["a"] - given["b"])


def test_an_initializer_that_is_also_an_input_can_be_overridden():
    model = difference()
    given = vectors("ab")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(8, np.float32), "b"))
    session = plugin_session(model)
    np.testing.assert_array_equal(session.run(None, {"a": given["a"]})[0], given["a"] - 1)
    np.testing.assert_array_equal(session.run(None, given)[0], given["a"] - given["b"])


def test_weights_in_an_external_file_are_not_needed_after_loading(tmp_path):
    given = vectors("ab", 4096)
    net = Builder()
    net.output(net.node("Sub", net.input("a", [4096]), given["b"]))
    onnx.save(net.model(), tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    session = plugin_session(tmp_path / "model.onnx")
    (tmp_path / "weights").write_bytes(bytes(4 * 4096))
    np.testing.assert_array_equal(session.run(None, {"a": given["a"]})[0], given["a"] - given["b"])


def test_omitted_inputs_and_tensor_attributes_arrive():
    net = Builder()
    seven = helper.make_tensor("value", TensorProto.FLOAT, [1], [0.7])
    a = net.input("a", ["n"])
    sevens = net.node("ConstantOfShape", net.node("Shape", a), value=seven)
    net.output(net.node("Sub", net.node("Clip", a, "", np.float32(0.5)), sevens))
    given = vectors("a")
    (result,) = plugin_session(net.model()).run(None, given)
    np.testing.assert_allclose(result, np.minimum(given["a"], 0.5) - 0.7, rtol=1e-6)


def test_a_failed_run_raises_and_leaves_the_session_usable():
    session = plugin_session(difference())
    with pytest.raises(Fail, match='Sub node "y"'):
        session.run(None, vectors("a", 8) | vectors("b", 5))
    given = vectors("ab")
    np.testing.assert_array_equal(session.run(None, given)[0], given["a"] - given["b"])


def test_eight_threads_share_a_session():
    session = plugin_session(difference())

    def work(thread):
        for run in range(50):
            given = vectors("ab", 1024 * (1 + (thread + run) % 5), seed=1000 * thread + run)
            np.testing.assert_array_equal(session.run(None, given)[0], given["a"] - given["b"])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_threads_create_sessions_at_once():
    plugin_session(difference())

    def work(seed):
        given = vectors("ab", seed=seed)
        (result,) = plugin_session(difference()).run(None, given)
        np.testing.assert_array_equal(result, given["a"] - given["b"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))


def test_tensors_of_several_chunks_arrive_whole_from_any_address():
    model = Builder()
    for name in "abc":
        model.output(
            model.node("Not", model.input(name, [name], TensorProto.BOOL)), [name], TensorProto.BOOL
        )
    session = plugin_session(model.model())
    bits = np.random.default_rng(0).random(6 << 20) < 0.5
    for counts in [(5_000_003, 7, 2 << 20), (0, 3_000_001, 1)]:
        feeds = {
            name: bits[1 + i :][:count]
            for i, (name, count) in enumerate(zip("abc", counts, strict=True))
        }
        for result, given in zip(session.run(None, feeds), feeds.values(), strict=True):
            assert np.array_equal(result, ~given)
