"""EmberCL on shapes that it has never met. Runs in a worker, and times the C API's calls alone."""

import json
import time
from ctypes import CDLL, byref, c_int64, c_void_p, string_at
from pathlib import Path

import numpy as np
import onnxruntime as ort

import onnxruntime_ep_embercl as embercl
from onnxruntime_ep_embercl import _c_api as c_api

from .. import open_shapes
from ..cases import Array, Case, Record, relative_error

# Every shape runs, but repeating them all would double the time for no better percentile.
_MOST_REPEATS = 2500
_TYPE_CODES = {np.dtype(name): code for code, name in c_api.TYPE_NAMES.items()}


def _resident_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])


def _device_bytes(request: c_api.Handle) -> int:
    """The package has no call for a request's report."""
    text = c_void_p()
    if CDLL(embercl.get_library_path()).embercl_request_report(request, byref(text)) != 0:
        raise RuntimeError(c_api.decode(c_api.call("last_error")))
    report = json.loads(string_at(text))
    c_api.call("free", text)
    return int(report["device_bytes"])


def _time_run(request: c_api.Handle, inputs: dict[str, Array]) -> tuple[float, float]:
    """Milliseconds for the run, and those of this thread's processor time for its start."""
    for index, array in enumerate(inputs.values()):
        shape = (c_int64 * array.ndim)(*array.shape)
        tensor = c_api.Tensor(_TYPE_CODES[array.dtype], array.ndim, shape, array.ctypes.data)
        c_api.call("request_set_input", request, index, byref(tensor))
    began, thread_began = time.perf_counter(), time.thread_time()
    c_api.call("request_start", request)
    thread = time.thread_time() - thread_began
    c_api.call("request_wait", request)
    return 1000 * (time.perf_counter() - began), 1000 * thread


def _figures(new: Array, repeated: Array) -> Record:
    """Each array has a row for each pair of runs, as `_time_run` gives it."""
    ratios = new / np.maximum(repeated, 1e-6)
    return {
        "milliseconds": np.median(new[:, 0]),
        "repeated_milliseconds": np.median(repeated[:, 0]),
        "ratio": np.median(ratios[:, 0]),
        "ratio_p99": np.percentile(ratios[:, 0], 99),
        "ratio_in_last_tenth": np.median(ratios[len(ratios) * 9 // 10 :, 0]),
        "thread_milliseconds": np.median(new[:, 1]),
        "repeated_thread_milliseconds": np.median(repeated[:, 1]),
        "thread_ratio": np.median(ratios[:, 1]),
    }


def measure(case: Case, count: int, file: str) -> Record:
    config = {"prepare": "all", "precision": case.precision, "cache_dir": case.work / "programs"}
    model = embercl.Core(config).compile_model(file)
    declared = {port.name: port.shape or () for port in model.inputs}
    request = c_api.Handle("request", "request_create", model._handle)

    def held() -> Record:
        return {
            "resident_bytes": _resident_bytes(),
            "device_bytes": _device_bytes(request),
            "plans": model.report()["plans"],
        }

    # A few more than `count`, because those that make the memory grow are not new afterwards.
    sizes = open_shapes.smallest(case.model, count + 6)
    largest = open_shapes.largest(case.model, sizes)
    for each in largest:
        _time_run(request, open_shapes.inputs(declared, each))
    model.flush_cache()
    sizes = [each for each in sizes if each not in largest][:count]

    step = -(-count // _MOST_REPEATS)
    new, repeated = np.ones((count, 2)), np.ones((count, 2))
    before = held()
    for index, each in enumerate(sizes):
        # Both runs come after making their inputs, which leaves the processor's caches cold.
        new[index] = _time_run(request, open_shapes.inputs(declared, each))
        if index % step == 0:
            repeated[index] = _time_run(request, open_shapes.inputs(declared, each))
    after = held()

    inputs = open_shapes.inputs(declared, sizes[-1])
    expected = ort.InferenceSession(file, providers=["CPUExecutionProvider"]).run(None, inputs)
    return {
        **_figures(new[::step], repeated[::step]),
        "slowest_milliseconds": new[:, 0].max(),
        "shapes": len(sizes),
        "before": before,
        "after": after,
        "error": relative_error(model(inputs)[0], expected[0]),
    }
