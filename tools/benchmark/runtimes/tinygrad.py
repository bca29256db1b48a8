"""tinygrad on OpenCL, untuned, in f32, with host copies."""

import importlib.metadata
import os
from typing import Any

from ..cases import Case, Record
from ..timing import median_milliseconds


def measure(case: Case, on_gpu: bool) -> Record:
    os.environ["DEV"] = "CL"  # Read on import.
    from tinygrad import Device, Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(case.fixed_onnx)
    replay = TinyJit(lambda **tensors: runner(tensors)["output"].realize())
    inputs = case.inputs()

    def run() -> Any:
        return replay(**{name: Tensor(value).realize() for name, value in inputs.items()}).numpy()

    milliseconds = median_milliseconds(run)  # Its two calls to warm up also record the replay.
    return {
        "version": importlib.metadata.version("tinygrad"),
        "device": Device["CL"].device_name,
        "error": case.error(run()),
        "milliseconds": milliseconds,
    }
