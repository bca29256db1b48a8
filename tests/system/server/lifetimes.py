"""What happens around a live session or request. `test_server.py` gives each a process."""

import gc
import shutil
import sys
from ctypes import byref

import numpy as np
import onnxruntime as ort
import pytest

import onnxruntime_ep_embercl as package
from support import c_api, dense, sessions
from support.application import Application
from support.c_api import call, create

X = dense.inputs()


def ctrl_c_at_any_point_of_infer_leaves_the_request_usable():
    request = package.Core().compile_model(dense.model().SerializeToString()).create_infer_request()

    def interrupt_at(count):
        """Python raises it on entering a function and after a call, as this does."""

        def profile(frame, event, argument):
            nonlocal count
            if event in ("call", "c_return") and (count := count - 1) == 0:
                raise KeyboardInterrupt

        sys.setprofile(profile)
        try:
            request.infer(X)
        except KeyboardInterrupt:
            return True
        finally:
            sys.setprofile(None)
        return False

    point = 1
    while interrupt_at(point):
        dense.check(request.infer(-X)[0], -X)
        point += 1
    assert point > 10


def a_session_outlives_the_registration_of_the_library():
    session = sessions.plugin_session(dense.model(), cache_dir="cache")
    ort.unregister_execution_provider_library(sessions.PROVIDER)
    dense.check(session.run(None, {"x": X})[0], X)
    sessions.register.cache_clear()
    later = sessions.plugin_session(dense.model())
    del session
    gc.collect()
    dense.check(later.run(None, {"x": X})[0], X)


def a_required_cache_may_be_replaced_under_a_live_session():
    model = dense.model().SerializeToString()
    strict = package.Core({"cache_dir": "cache", "cache_mode": "require"})
    package.Core({"cache_dir": "cache"}).compile_model(model).flush_cache()
    live = strict.compile_model(model)
    with pytest.raises(package.Error, match="the cache lacks.*x=3x24") as failure:
        live(X)
    assert failure.value.status == "cache_miss"
    with pytest.raises(package.Error, match="the cache lacks.*x=3x24"):
        strict.compile_model(model, shapes={"x": X.shape})

    filler = package.Core({"cache_dir": "next"}).compile_model(model)
    filler(X)
    filler.flush_cache()
    shutil.rmtree("cache")
    with pytest.raises(package.Error, match="cache does not exist"):
        live(X)
    shutil.move("next", "cache")
    dense.check(live(X)[0], X)


def _at_offset(array, offset):
    """A copy that starts `offset` bytes into a page."""
    room = np.empty(array.nbytes + 8192, np.uint8)
    start = -room.ctypes.data % 4096 + offset
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


def a_buffer_on_the_hosts_memory_works_or_is_refused_for_its_alignment():
    core = c_api.new_core()
    name = c_api.report("model_report", c_api.compile_model(core, dense.model()))["device"]["name"]
    application = Application(name)
    call("core_set_context", core, application.context, application.device)
    request = create("request_create", c_api.compile_model(core, dense.model()))
    alive = []

    def buffer(array, offset, inside_another):
        if not inside_another:
            alive.append(_at_offset(array, offset))
            return application.buffer_on(alive[-1])
        alive.append(_at_offset(np.append(np.zeros(1024, np.float32), array), offset))
        return application.sub_buffer(application.buffer_on(alive[-1]), 4096, array.nbytes)

    for x_offset, y_offset in ((0, 0), (64, 64), (16, 0), (0, 16), (32, 32), (4, 4), (0, 0)):
        for inside_another in (False, True):
            frame = buffer(X, x_offset, inside_another)
            result = buffer(np.zeros((3, 10), np.float32), y_offset, inside_another)
            try:
                call("request_set_input_buffer", request, 0, byref(c_api.Tensor.of(X)), frame)
                call("request_set_output_buffer", request, 0, result)
            except c_api.Failure as failure:
                assert x_offset % 64 or y_offset % 64
                assert "Align that memory to 64 bytes" in str(failure)
                continue
            assert "pthread" not in name or not (x_offset % 64 or y_offset % 64)
            call("request_run", request)
            dense.check(application.read(result, (3, 10)), X)
