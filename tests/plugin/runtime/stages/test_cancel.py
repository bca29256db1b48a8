"""A loop that never ends."""

import threading
import time

import numpy as np
import onnxruntime as ort
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from support import sessions, staged_models

X = np.float32([5])
ENDLESS, EMPTY = ({"x": X, "on": np.array(on)} for on in (True, False))


@pytest.fixture
def request_(package, embercl):
    path = embercl.save(staged_models.endless())
    return package.Core().compile_model(path).create_infer_request()


@pytest.mark.parametrize("provider", [sessions.PROVIDER, sessions.RESIDENT])
def test_terminate_stops_it_and_the_session_goes_on(provider):
    session = sessions.plugin_session(staged_models.endless(), provider=provider)
    options = ort.RunOptions()
    threading.Timer(1, setattr, (options, "terminate", True)).start()
    with pytest.raises(Fail, match="Loop node: the run was cancelled"):
        session.run(None, ENDLESS, options)
    assert session.run(None, EMPTY)[0] == X


def test_another_thread_can_cancel_it(request_, package):
    threading.Timer(1, request_.cancel).start()
    with pytest.raises(package.Error) as caught:
        request_.infer(ENDLESS)
    assert caught.value.status == "cancelled"
    assert request_.infer(EMPTY)[0] == X


def test_a_start_returns_and_its_own_thread_can_cancel_it(request_, package):
    request_.start_async(ENDLESS)
    time.sleep(0.2)
    assert not request_.done()
    with pytest.raises(package.Error, match="is running"):
        request_.infer(EMPTY)
    request_.cancel()
    while not request_.done():
        time.sleep(0.01)
    with pytest.raises(package.Error, match="cancelled"):
        request_.wait()


def test_a_start_has_read_its_inputs_when_it_returns(package, embercl):
    model = package.Core().compile_model(embercl.save(staged_models.halving()))
    request, x = model.create_infer_request(), np.float32([8, 4])
    request.start_async({"x": x, "most": np.array(2)})
    x[:] = 0
    assert request.wait()["history"].tolist() == [8, 4, 4, 2, 2, 1]


@pytest.mark.parametrize(
    "ending", ["del request", "ctypes.pythonapi.Py_IncRef(ctypes.py_object(request))"]
)
def test_a_process_can_end_during_it(package, embercl, ending):
    script = f"""
        import ctypes, sys, time, numpy as np, onnxruntime_ep_embercl as embercl
        request = embercl.Core().compile_model(sys.argv[1]).create_infer_request()
        request.start_async({{"x": np.float32([1]), "on": np.array(True)}})
        time.sleep(0.3)
        {ending}
    """
    process = sessions.run_python(script, embercl.save(staged_models.endless()))
    assert process.returncode == 0, process.stderr
