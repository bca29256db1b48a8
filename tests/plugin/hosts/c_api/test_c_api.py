import ctypes
import re
import subprocess
import time
from ctypes import byref, c_int, c_size_t

import numpy as np
import pytest

from support import c_api, dense
from support.application import Application
from support.builder import Builder
from support.c_api import Failure, Tensor, call, create, report
from support.manual import ROOT


@pytest.fixture(scope="module")
def model():
    return c_api.compile_model(c_api.new_core(), dense.model())


def test_the_library_exports_the_header_and_the_provider_and_needs_no_loader(plugin):
    header = (ROOT / "plugin/hosts/include/embercl/embercl.h").read_text()
    declared = set(re.findall(r"^EMBERCL_API [^(]*\b(embercl_\w+)\(", header, re.MULTILINE))
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", plugin], text=True)
    assert set(exported.split()) == declared | {"CreateEpFactories", "ReleaseEpFactory"}
    dynamic = subprocess.check_output(["readelf", "-d", plugin], text=True)
    assert "NODELETE" in dynamic
    assert "OpenCL" not in dynamic


def test_the_manual_has_every_config_key_with_its_default():
    rows = (ROOT / "docs/config.md").read_text().splitlines()
    for key in report("config_keys")["keys"]:
        row = next(row for row in rows if row.startswith(f"| `{key['name']}` | "))
        assert not key["default"] or row.split(" | ")[2] == f"`{key['default']}`"


def test_a_refused_value_leaves_the_config_as_it_was():
    core = c_api.new_core(CACHE_MAX_SIZE="2048M")
    with pytest.raises(Failure, match="not a valid cache_max_size") as failure:
        call("core_set", core, "cache_max_size", "lots")
    assert failure.value.status == c_api.INVALID_ARGUMENT
    assert c_api.text("core_get", core, "cache_max_size") == "2G"


def test_failures_have_a_status_of_their_own(tmp_path):
    def status(name, *arguments):
        with pytest.raises(Failure) as failure:
            create(name, *arguments)
        return failure.value.status

    core = c_api.new_core()
    assert status("core_compile_file", core, str(tmp_path / "no.onnx"), None, 0) == c_api.FILE_ERROR
    assert status("core_compile_memory", core, "junk", 4, None, 0, None, 0) == c_api.INVALID_MODEL
    assert status("core_compile_file", core, None, None, 0) == c_api.INVALID_ARGUMENT
    assert status("request_create", None) == c_api.INVALID_ARGUMENT


def test_ports_are_as_declared(model):
    port = c_api.Port()
    call("model_input", model, 0, byref(port))
    assert (port.name, port.type, port.rank) == (b"x", 1, 2)
    assert (port.shape[:2], port.symbols[:2]) == ([-1, 24], [b"batch", b""])
    with pytest.raises(Failure, match='no output named "z". It has "y"'):
        call("model_find_output", model, "z", byref(c_size_t()))


def test_a_request_outlives_its_core_its_model_and_the_models_bytes():
    core = c_api.new_core()
    data = ctypes.create_string_buffer(dense.model().SerializeToString())
    model = create("core_compile_memory", core, data, len(data) - 1, None, 0, None, 0)
    ctypes.memset(data, 0xFF, len(data))
    request = create("request_create", model)
    call("core_destroy", core)
    call("model_destroy", model)
    dense.check(c_api.run(request, dense.inputs()), dense.inputs())
    call("request_destroy", request)


def test_two_requests_run_at_once(model):
    requests = [create("request_create", model) for _ in range(2)]
    inputs = [dense.inputs(seed=seed) for seed in (1, 2)]
    for request, x in zip(requests, inputs, strict=True):
        call("request_set_input", request, 0, byref(Tensor.of(x)))
        call("request_start", request)
    with pytest.raises(Failure, match="Wait for it"):
        c_api.output(requests[0])
    done = c_int(0)
    while not done.value:
        time.sleep(0.001)
        call("request_poll", requests[1], byref(done))
    for request, x in zip(requests, inputs, strict=True):
        call("request_wait", request)
        dense.check(c_api.output(request), x)


def test_a_profile_times_each_launch_and_is_a_trace(model):
    request = create("request_create", model)
    c_api.run(request, dense.inputs())
    profile = report("request_profile", request, 3)
    [launch] = profile["launches"]
    assert any("product" in node for node in launch["nodes"])
    assert launch["flops_per_second"] == pytest.approx(2 * 3 * 24 * 10 / launch["seconds"])
    [event] = profile["traceEvents"]
    assert (event["ph"], event["dur"]) == ("X", pytest.approx(launch["seconds"] * 1e6))


def test_an_output_may_overlap_its_input_through_sub_buffers(device):
    application, core = Application(device["name"]), c_api.new_core()
    call("core_set_context", core, application.context, application.device)
    net, x = Builder(), np.arange(9000, dtype=np.float32)
    net.output(net.node("Neg", net.input("x", [8000])))
    request = create("request_create", c_api.compile_model(core, net.model()))
    whole = application.buffer(x)
    call("request_set_input_buffer", request, 0, byref(Tensor.of(x[:8000])), whole)
    call("request_set_output_buffer", request, 0, application.sub_buffer(whole, 2048, 32000))
    call("request_run", request)
    assert np.array_equal(application.read(whole, (9000,)), [*x[:512], *-x[:8000], *x[8512:]])


def test_an_application_brings_its_own_context_and_buffers(model, device):
    application = Application(device["name"])
    core = c_api.new_core()
    call("core_set_context", core, application.context, application.device)
    request = create("request_create", c_api.compile_model(core, dense.model()))
    result = application.buffer(np.zeros((3, 10), np.float32))
    call("request_set_output_buffer", request, 0, result)
    for seed in (1, 2):
        x = dense.inputs(seed=seed)
        frame = application.buffer(x)
        call("request_set_input_buffer", request, 0, byref(Tensor.of(0 * x)), frame)
        application.cl.clReleaseMemObject(frame)
        call("request_run", request)
        dense.check(application.read(result, (3, 10)), x)

    larger = dense.inputs(batch=4)
    with pytest.raises(Failure, match='"x" has 288 bytes, but needs 384'):
        call("request_set_input_buffer", request, 0, byref(Tensor.of(larger)), frame)
    with pytest.raises(Failure, match='"y" has 120 bytes, but needs 160'):
        c_api.run(request, larger)
    with pytest.raises(Failure, match="not of the model's context"):
        call("request_set_output_buffer", create("request_create", model), 0, result)
    call("request_set_output_buffer", request, 0, None)
    dense.check(c_api.run(request, larger), larger)
