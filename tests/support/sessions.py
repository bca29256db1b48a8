"""ONNX Runtime sessions on the plugin, and on the CPU for reference."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import onnx
import onnxruntime as ort

PROVIDER = "EmberCLExecutionProvider"
RESIDENT = "EmberCLResidentExecutionProvider"


def build_dir():
    default = Path(__file__).parents[2] / "build" / "release"
    return Path(os.environ.get("EMBERCL_BUILD_DIR") or default).resolve()


@functools.cache
def register():
    ort.register_execution_provider_library(PROVIDER, str(build_dir() / "lib" / "libembercl.so"))


def _source(model):
    return model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)


def _settings(optimize):
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    if not optimize:
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return settings


def cpu_session(model, *, optimize=True):
    settings = _settings(optimize)
    settings.log_severity_level = 3
    return ort.InferenceSession(_source(model), settings, providers=["CPUExecutionProvider"])


def plugin_session(
    model, *, allow_cpu=False, optimize=True, settings=None, provider=PROVIDER, **options
):
    """A session for a path or a ModelProto. Unless `allow_cpu`, any node on the CPU is an error.

    With it, the device still gets every node that it can run, unless `partitions` is given.
    """
    register()
    options.setdefault("partitions", "all")
    settings = settings or _settings(optimize)
    if not allow_cpu:
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(provider, {key: str(value) for key, value in options.items()})]
    session = ort.InferenceSession(_source(model), settings, providers=providers, enable_fallback=0)
    assert session.get_providers()[0] == provider
    return session


def memory_vendor():
    register()
    device = next(device for device in ort.get_ep_devices() if device.ep_name == RESIDENT)
    return device.memory_info(ort.OrtDeviceMemoryType.DEFAULT).device_vendor_id


def on_device(array):
    return ort.OrtValue.ortvalue_from_numpy(array, "gpu", 0, memory_vendor())


def run_python(code, *arguments, **variables):
    """Runs a script in a new process that can import `support`, with more environment variables."""
    path = os.pathsep.join(
        filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[1])])
    )
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, **{k: str(v) for k, v in variables.items()}},
        capture_output=True,
        text=True,
        timeout=500,
    )
