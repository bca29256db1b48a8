"""Execution providers of ONNX Runtime, with tensors on the host. Runs in a worker."""

import functools
import importlib
import time
from typing import Any

import onnxruntime as ort

from ..cases import Case, Record
from ..timing import median_milliseconds


@functools.cache
def _plugin_devices(package: str) -> list[Any]:
    plugin = importlib.import_module(package)
    ort.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]


def _session(case: Case, provider: str, config: dict[str, str]) -> Any:
    """Only EmberCL must run every node. The others get a file that is stored in halves for f16."""
    settings = ort.SessionOptions()
    settings.add_free_dimension_override_by_name("batch", case.batch)
    path, named = case.half_onnx if case.precision == "f16" else case.onnx, None
    if provider == "embercl":
        path, config = case.onnx, {**config, "precision": case.precision}
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if provider == "cuda":
        ort.preload_dlls()
        named = [("CUDAExecutionProvider", {"use_tf32": "0"})]
    else:
        settings.add_provider_for_devices(_plugin_devices(f"onnxruntime_ep_{provider}")[:1], config)
    session = ort.InferenceSession(path, settings, providers=named, enable_fallback=0)
    if not session.get_providers()[0].lower().startswith(provider):
        raise RuntimeError(f"the session has only {session.get_providers()}")
    return session


def measure(case: Case, provider: str, config: dict[str, str]) -> Record:
    run = functools.partial(_session(case, provider, config).run, None, case.inputs())
    error = case.error(run()[0])
    return {"error": error, "milliseconds": median_milliseconds(run, seconds=0.25)}


def start(case: Case, provider: str, config: dict[str, str]) -> Record:
    """The time from loading the provider to the first output."""
    inputs, began = case.inputs(), time.perf_counter()
    session = _session(case, provider, config)
    output = session.run(None, inputs)[0]
    return {"seconds": time.perf_counter() - began, "error": case.error(output)}
