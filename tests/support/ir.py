"""OpenVINO, as the writer of IR files and the source of expected results.

Take `ov` from here: importing OpenVINO or NNCF sends usage data unless this module came first.
"""

import importlib
import sys

import numpy as np

sys.modules["openvino_telemetry"] = None  # Both fall back to a stub when this import fails.
ov = importlib.import_module("openvino")
ops = importlib.import_module("openvino.opset15")


def opset(number):
    return importlib.import_module(f"openvino.opset{number}")


def save(model, path, compress=False):
    ov.save_model(model, path, compress_to_fp16=compress)
    return path


def convert(source, path, compress=False):
    return save(ov.convert_model(source), path, compress)


def exact_model(path):
    """The model on OpenVINO's CPU plugin, with its activations and its state in f32."""
    config = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
    return ov.Core().compile_model(path, "CPU", config | {"KV_CACHE_PRECISION": "f32"})


def reference(path, inputs):
    model = exact_model(path)
    results = model(inputs)
    return [np.array(results[index]) for index in range(len(model.outputs))]


def parameter(name, shape, dtype=np.float32):
    node = ops.parameter(ov.PartialShape(shape), dtype, name=name)
    node.output(0).set_names({name})
    return node
