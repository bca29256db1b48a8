"""Too much memory, and memory from a burst. `test_server.py` gives each a process."""

import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import onnxruntime_ep_embercl as package
from support import sessions
from support.builder import Builder
from support.layer import events
from support.small_models import Classifier
from system.load.memory import device_bytes, status_bytes

MIB = 1 << 20


def _running_sums():
    """The greatest running sum of n copies of x. All n sums are stored on the way."""
    net = Builder()
    copies = net.node("Expand", net.input("x", [1]), net.input("n", [1], onnx.TensorProto.INT64))
    net.output(net.node("ReduceMax", net.node("CumSum", copies, np.array(0))))
    return net.model()


def _sum_of_ones(run, count):
    return run({"x": np.ones(1, np.float32), "n": np.array([count])})[0].item()


def _constant_sums(count):
    """A tiny file, whose one result is computed at load from `count` running sums."""
    net = Builder()
    steps = net.node("Range", np.array(0), np.array(count), np.array(1))
    net.output(
        net.node("ReduceMax", net.node("CumSum", steps, np.array(0))), None, onnx.TensorProto.INT64
    )
    return net.model()


def _allow_only(more_bytes):
    limit = status_bytes("VmSize") + more_bytes
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _drop_with_a_late_free(requests, index):
    os.environ["CL_TEST_FREE_DELAY_MS"] = "50"
    del requests[index]
    del os.environ["CL_TEST_FREE_DELAY_MS"]


def a_run_past_the_address_space_is_an_error_on_a_cpu():
    session = sessions.plugin_session(_running_sums())

    def run(feeds):
        return session.run(None, feeds)

    assert _sum_of_ones(run, 5000) == 5000
    _allow_only(1024 * MIB)
    with pytest.raises(Exception, match="out of memory: the activations need 4000"):
        _sum_of_ones(run, 10**9)
    assert _sum_of_ones(run, 6000) == 6000


def runs_that_together_pass_the_devices_memory_are_an_error_on_a_cpu():
    os.environ["POCL_MEMORY_LIMIT"] = "1"
    model = package.Core().compile_model(_running_sums().SerializeToString())
    requests = [model.create_infer_request() for _ in range(5)]
    for request in requests[:4]:
        assert _sum_of_ones(request.infer, 56 * MIB) >= 2**24
    with pytest.raises(package.Error, match="of the device's 1073741824 are in use") as failure:
        _sum_of_ones(requests[4].infer, 56 * MIB)
    assert failure.value.status == "out_of_memory"
    _drop_with_a_late_free(requests, 0)
    assert _sum_of_ones(requests[-1].infer, 56 * MIB) >= 2**24


def address_space_that_the_driver_frees_late_serves_the_next_run_on_a_cpu():
    model = package.Core().compile_model(_running_sums().SerializeToString())
    requests = [model.create_infer_request() for _ in range(2)]
    assert _sum_of_ones(requests[0].infer, 256 * MIB) >= 2**24
    # A run needs 1,280 MiB. Each new thread takes 72, for its stack and its heap.
    _allow_only(832 * MIB)
    with pytest.raises(package.Error, match="the system has not that much to spare"):
        _sum_of_ones(requests[1].infer, 256 * MIB)
    _drop_with_a_late_free(requests, 0)
    assert _sum_of_ones(requests[0].infer, 256 * MIB) >= 2**24


def a_load_past_the_address_space_is_foretold_and_an_error_on_a_cpu():
    core = package.Core()
    assert core.compile_model(_constant_sums(5000).SerializeToString())()[0] == 4999 * 2500
    onnx.save(_constant_sums(250_000_000), "large.onnx")
    _allow_only(1024 * MIB)
    assert core.inspect("large.onnx")["plan"]["load_bytes"] >= 8 * 250_000_000
    with pytest.raises(package.Error, match="out of memory") as failure:
        core.compile_model("large.onnx")
    assert failure.value.status == "out_of_memory"
    assert core.compile_model(_constant_sums(6000).SerializeToString())()[0] == 5999 * 3000


def inspect_reports_what_a_load_allocates():
    onnx.save(_constant_sums(1_000_000), "model.onnx")
    core = package.Core()
    foretold = core.inspect("model.onnx")["plan"]["load_bytes"]
    core.compile_model("model.onnx")
    assert foretold == pytest.approx(sum(events.read("events")["buffer"]), rel=0.01)


def _two_passes():
    """Has an input, an output and activations, all of one size."""
    net = Builder()
    sums = net.node("CumSum", net.input("x", ["rows", 256]), np.array(1))
    net.output(net.node("CumSum", sums, np.array(1)))
    return net.model()


def _check_two_passes(run, rows):
    y = run({"x": np.ones((rows, 256), np.float32)})[0]
    assert (y == np.arange(1, 257).cumsum()).all()


def _a_burst_goes_back(run):
    _check_two_passes(run, 8192)  # The driver's compiler keeps what it takes.
    threads, barrier = 6, threading.Barrier(6)
    x = np.ones((8192, 256), np.float32)

    def serve(_):
        barrier.wait()
        for _ in range(3):
            run({"x": x})

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(serve, range(threads)))
    _check_two_passes(run, 1)
    peak, resident = device_bytes(), status_bytes("VmRSS")
    assert peak > 2 * 4 * x.nbytes, "the runs did not overlap"
    for _ in range(600):
        _check_two_passes(run, 1)
    freed = resident - status_bytes("VmRSS")
    print(f"{peak} bytes of buffers fell to {device_bytes()}, and {freed} left the process")
    assert device_bytes() < MIB
    if package.Core().available_devices[0]["kind"] == "cpu":
        assert freed > 0.8 * peak
    _check_two_passes(run, 8192)


def a_burst_goes_back_under_onnxruntime():
    session = sessions.plugin_session(_two_passes())
    _a_burst_goes_back(lambda feeds: session.run(None, feeds))


def a_burst_goes_back_under_the_python_package():
    _a_burst_goes_back(package.Core().compile_model(_two_passes().SerializeToString()))


def a_service_that_alternates_among_sizes_never_allocates():
    model = package.Core().compile_model(_two_passes().SerializeToString())
    cycle = [4096, *200 * [1], 1500, *200 * [2]]
    for rows in cycle:
        _check_two_passes(model, rows)
    before = events.read("events")["buffer"]
    for rows in 3 * cycle:
        _check_two_passes(model, rows)
    assert events.read("events")["buffer"] == before


def a_run_that_is_repeated_in_f32_keeps_its_inputs_when_memory_falls_due():
    classifier = Classifier(width=256, classes=256)
    core = package.Core({"precision": "f16", "log_level": "error"})
    model = core.compile_model(classifier.model().SerializeToString())
    model(classifier.inputs(2048))
    for _ in range(510):
        model(classifier.inputs(64))
    past_a_half = 1e6 * classifier.inputs(64)
    plans = model.report()["plans"]
    chosen = model(past_a_half)[0].argmax(axis=1)
    assert model.report()["plans"] > plans, "the run was not repeated"
    assert np.mean(chosen == (past_a_half @ classifier.weights).argmax(axis=1)) > 0.9
