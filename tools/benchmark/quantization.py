"""Quantizes a network with ONNX Runtime's tools, at their defaults. Runs in a worker."""

import onnxruntime as ort
from onnxruntime import quantization

from .cases import Array, Case, Record

_CALIBRATION_BATCH = 4


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: dict[str, Array]) -> None:
        self._feeds = iter([{name: x[:_CALIBRATION_BATCH] for name, x in inputs.items()}])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantize(case: Case) -> Record:
    """Dynamically for text, and else statically. Returns the CPU provider's error on the result."""
    inputs, source = case.inputs(), case.folder / "f32.onnx"
    if not case.onnx.exists():
        partial = case.onnx.with_suffix(".partial")
        if "input_ids" in inputs:
            quantization.quantize_dynamic(source, partial)
        else:
            quantization.quantize_static(source, partial, _Calibration(inputs), per_channel=True)
        partial.rename(case.onnx)
    session = ort.InferenceSession(case.onnx, providers=["CPUExecutionProvider"])
    return {"error": case.error(session.run(None, inputs)[0])}
