"""What `test_load.py` runs in processes of their own, under the test layer."""

import os
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import c_api, models, sessions
from support.application import Application
from support.builder import Builder
from support.c_api import Failure, call, create, report
from support.small_models import Classifier
from system.load.memory import assert_flat, device_bytes, heap_bytes

NET = Classifier()


def _run_and_check(request, rows, seed=0):
    x = NET.inputs(rows, seed)
    np.testing.assert_allclose(c_api.run(request, x), NET.expected(x), rtol=1e-4, atol=1e-6)


def memory_is_flat_over_ten_thousand_runs_with_changing_shapes():
    model = c_api.compile_model(c_api.new_core(), NET.model())
    request = create("request_create", model)
    rows = np.random.default_rng(0).integers(1, 101, 10_000).tolist()
    _run_and_check(request, 100)
    assert_flat(lambda i: _run_and_check(request, rows[i], i), 1000, 10_000, bytes_each=16)
    assert report("model_report", model)["plans"] <= 3, "a plan should serve a class of shapes"


def memory_is_flat_while_plans_come_and_go():
    """A long input that decides a shape has a plan for each value: more than a model keeps."""
    net = Builder()
    sizes = net.input("sizes", [100], onnx.TensorProto.INT64)
    shape = net.node("Gather", sizes, np.array([0]))
    net.output(net.node("Expand", net.input("x", [1]), shape))
    model = c_api.compile_model(c_api.new_core(), net.model())
    request = create("request_create", model)
    lengths = [100, *np.random.default_rng(0).integers(1, 101, 10_000).tolist()]

    def expand(i):
        x = np.array([i], np.float32)
        call("request_set_input", request, 1, byref(c_api.Tensor.of(x)))
        assert np.array_equal(c_api.run(request, np.full(100, lengths[i])), x.repeat(lengths[i]))

    assert_flat(expand, 1000, 10_000, bytes_each=16)
    assert report("model_report", model)["plans"] > 1000


def memory_is_flat_over_two_hundred_loads_and_unloads():
    proto = NET.model()

    def load_run_and_unload(i):
        core = c_api.new_core(cache_dir=cache)
        model = c_api.compile_model(core, proto)
        request = create("request_create", model)
        _run_and_check(request, 4, i)
        call("request_destroy", request)
        call("model_destroy", model)
        call("core_destroy", core)

    with tempfile.TemporaryDirectory() as cache:
        assert_flat(load_run_and_unload, 20, 200, bytes_each=1024)


def memory_is_flat_over_two_hundred_sessions():
    proto = NET.model()

    def load_run_and_unload(_):
        sessions.plugin_session(proto).run(None, {"x": NET.inputs(4)})

    assert_flat(load_run_and_unload, 20, 200, bytes_each=1024)


def eight_threads_start_cold_on_one_model_with_shapes_of_their_own():
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(8) as pool:
        model = c_api.compile_model(c_api.new_core(cache_dir=cache), NET.model())
        barrier = threading.Barrier(8)

        def serve(thread):
            request = create("request_create", model)
            barrier.wait()
            for i in range(50):
                _run_and_check(request, 1 + (13 * thread + 7 * i) % 90, seed=100 * thread + i)
            call("request_destroy", request)

        list(pool.map(serve, range(8)))
        call("model_destroy", model)


def _sines():
    """One slow kernel and no weights, so that no buffer orders the launches of two requests."""
    net = Builder()
    value = net.input("x", ["n"])
    for _ in range(8):
        value = net.node("Sin", value)
    net.output(value)
    return net.model()


def _check_sines(request, x):
    for _ in range(8):
        x = np.sin(x)
    np.testing.assert_allclose(c_api.output(request), x, rtol=1e-4, atol=1e-6)


def a_binary_is_taken_while_its_kernel_runs():
    os.environ["CL_TEST_BINARY_DELAY_MS"] = "30"  # Time for the replays to begin.
    x = np.random.default_rng(0).standard_normal(1 << 16, np.float32)
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as driver_cache:
        os.environ["POCL_CACHE_DIR"] = driver_cache  # So that launches end while PoCL compiles.
        core = c_api.new_core(cache_dir=cache)
        model = c_api.compile_model(core, _sines())
        request = create("request_create", model)
        c_api.run(request, x)
        call("request_replay", request, 100)
        _check_sines(request, x)
        call("model_flush_cache", model)
        assert report("core_cache", core, "list")["entries"]


def _overlap_ever_wider_launches(compiled):
    requests = [create("request_create", model) for model in compiled]
    random = np.random.default_rng(0)
    for size in range(1 << 14, 1 << 16, 1 << 11):
        inputs = [random.standard_normal(size + 64 * i, np.float32) for i in range(len(requests))]
        for request, x in zip(requests, inputs, strict=True):
            call("request_set_input", request, 0, byref(c_api.Tensor.of(x)))
            call("request_start", request)
        for request, x in zip(requests, inputs, strict=True):
            call("request_wait", request)
            _check_sines(request, x)


def ever_wider_launches_of_one_kernel_overlap():
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "8"
    _overlap_ever_wider_launches(8 * [c_api.compile_model(c_api.new_core(), _sines())])


def ever_wider_launches_of_one_kernel_overlap_across_contexts():
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "8"
    compiled = [c_api.compile_model(c_api.new_core(), _sines())]
    for _ in range(7):
        application = Application(report("model_report", compiled[0])["device"]["name"])
        core = c_api.new_core()
        call("core_set_context", core, application.context, application.device)
        compiled.append(c_api.compile_model(core, _sines()))
    _overlap_ever_wider_launches(compiled)


def exit_comes_while_eight_threads_run():
    model = c_api.compile_model(c_api.new_core(), NET.model())
    running = threading.Barrier(9)

    def serve():
        request = create("request_create", model)
        _run_and_check(request, 64)
        running.wait()
        call("request_replay", request, 3000)

    for _ in range(8):
        threading.Thread(target=serve, daemon=True).start()
    running.wait()


def a_tensor_past_the_largest_allocation_is_refused_and_the_next_run_is_right():
    os.environ["CL_TEST_MAX_ALLOC_SIZE"] = str(1 << 16)
    request = create("request_create", c_api.compile_model(c_api.new_core(), NET.model()))
    _run_and_check(request, 500)  # Each tensor fits, but not all in one buffer.
    with pytest.raises(Failure, match="largest") as failure:
        _run_and_check(request, 1000)
    assert failure.value.status == c_api.UNSUPPORTED
    _run_and_check(request, 4)
    with pytest.raises(Failure, match="largest"):
        c_api.compile_model(c_api.new_core(), Classifier(width=200, classes=100).model())


def a_tensor_past_two_to_the_31_elements_is_right_or_refused():
    """The sum of each row of a broadcast, which need never be stored."""
    rows, columns = (1 << 15) + 1, 1 << 16
    net = Builder()
    wide = net.node("Expand", net.input("x", ["rows", 1]), np.array([1, columns]))
    net.output(net.node("ReduceSum", wide, np.array([1])))
    request = create("request_create", c_api.compile_model(c_api.new_core(), net.model()))
    x = (np.arange(rows, dtype=np.float32) % 7).reshape(rows, 1)
    try:
        assert np.array_equal(c_api.run(request, x), x * columns)
    except Failure as failure:
        print(failure)
        assert failure.status == c_api.UNSUPPORTED
    assert np.array_equal(c_api.run(request, x[:5]), x[:5] * columns)


def _resnet50_keeps_one_copy_of_its_weights(load):
    """`load(path)` gives a function that runs the model."""
    path = models.path("resnet50_random")
    weights = sum(len(tensor.raw_data) for tensor in onnx.load(path).graph.initializer)
    x = models.images(1, 224)
    first = load(path)  # The driver's compiler keeps much memory from its first use on.
    first(x)
    heap, device = heap_bytes(), device_bytes()
    second = load(path)
    host, device = heap_bytes() - heap, device_bytes() - device
    print(f"{weights} bytes of weights: {device} on the device, and {host} on the host")
    assert 0.95 * weights <= device <= 1.15 * weights
    assert host <= 0.05 * weights
    assert str(path) not in Path("/proc/self/maps").read_text()

    before = device_bytes()
    assert np.array_equal(second(x), first(x))
    # The largest layer's input, residual and output, and the model's input twice, for staging.
    assert device_bytes() - before <= 1.15 * (3 * 256 * 56 * 56 * 4 + 2 * x.nbytes)


def resnet50_keeps_one_copy_of_its_weights_under_the_c_api():
    def load(path):
        model = create("core_compile_file", c_api.new_core(), str(path), None, 0)
        request = create("request_create", model)
        return lambda x: c_api.run(request, x)

    _resnet50_keeps_one_copy_of_its_weights(load)


def resnet50_keeps_one_copy_of_its_weights_under_onnxruntime():
    def load(path):
        session = sessions.plugin_session(path)
        return lambda x: session.run(None, {"input": x})[0]

    _resnet50_keeps_one_copy_of_its_weights(load)
