"""Children forked after the driver has started. `test_server.py` gives each a process."""

import contextlib
import gc
import os
import signal
import sys
import threading
from ctypes import byref, c_int

import numpy as np
import onnxruntime as ort
import pytest

import onnxruntime_ep_embercl as package
from support import c_api, dense, sessions
from support.c_api import call, create

X = dense.inputs()
LARGE = dense.inputs(batch=20_000)  # Enough to start the threads that copy inputs.


def _in_child(work):
    """The child leaves through the interpreter's and the C library's whole exit."""
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        work()
        sys.exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


def _each_is_refused(*calls):
    for function, *arguments in calls:
        with pytest.raises(Exception, match="forked after its parent.*only after the fork"):
            function(*arguments)


def a_child_exits_while_its_parent_is_still_creating_the_context():
    os.environ["CL_TEST_CONTEXT_DELAY_MS"] = "1000"
    sessions.register()
    _in_child(lambda: None)
    _in_child(lambda: _each_is_refused((sessions.plugin_session, dense.model())))
    dense.check(sessions.plugin_session(dense.model()).run(None, {"x": X})[0], X)


def listing_devices_is_enough_to_spoil_a_child_and_its_own_children():
    core = package.Core()
    assert core.available_devices
    model = dense.model().SerializeToString()

    def refused():
        register = (
            ort.register_execution_provider_library,
            sessions.PROVIDER,
            package.get_library_path(),
        )
        _each_is_refused((core.compile_model, model), (package.Core,), register)

    _in_child(refused)
    _in_child(lambda: _in_child(refused))


def a_child_works_if_no_driver_had_started():
    core = package.Core({"cache_dir": "cache"})
    core.cache("stats")
    _in_child(lambda: dense.check(core.compile_model(dense.model().SerializeToString())(X)[0], X))


def an_inherited_session_fails_and_can_be_dropped():
    held = [sessions.plugin_session(dense.model(), cache_dir="cache")]
    held[0].run(None, {"x": LARGE})

    def use_and_drop():
        _each_is_refused((held[0].run, None, {"x": X}))
        held.clear()
        gc.collect()
        ort.unregister_execution_provider_library(sessions.PROVIDER)

    _in_child(use_and_drop)
    _in_child(lambda: None)
    dense.check(held[0].run(None, {"x": X})[0], X)


def inherited_objects_of_the_c_api_fail_and_can_be_destroyed():
    core = c_api.new_core(cache_dir="cache")
    model = c_api.compile_model(core, dense.model())
    request = create("request_create", model)
    call("request_set_input", request, 0, byref(c_api.Tensor.of(LARGE)))
    call("request_start", request)

    def use_and_destroy():
        _each_is_refused(
            (c_api.report, "devices"),
            (c_api.compile_model, core, dense.model()),
            (c_api.report, "model_report", model),
            (call, "model_flush_cache", model),
            (create, "request_create", model),
            (call, "request_poll", request, byref(c_int())),
            (call, "request_wait", request),
            (c_api.run, request, X),
        )
        for kind, handle in (("request", request), ("model", model), ("core", core)):
            call(f"{kind}_destroy", handle)

    _in_child(use_and_destroy)
    call("request_wait", request)
    dense.check(c_api.output(request), LARGE)


def a_request_that_another_thread_holds_fails_at_once():
    request = package.Core().compile_model(dense.model().SerializeToString()).create_infer_request()
    inside, forked = threading.Event(), threading.Event()

    class SlowInput:
        def __array__(self, dtype=None, copy=None):
            inside.set()
            forked.wait()
            return np.asarray(X, dtype)

    thread = threading.Thread(target=request.infer, args=([SlowInput()],))
    thread.start()
    inside.wait()
    with contextlib.ExitStack() as stack:
        stack.callback(forked.set)
        _in_child(lambda: _each_is_refused((request.infer, X), (request.done,)))
    thread.join()
    dense.check(request.wait()[0], X)
