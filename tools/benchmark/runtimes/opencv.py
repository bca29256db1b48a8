"""OpenCV's DNN module on OpenCL, in f32, with host copies."""

import os
from typing import Any

from ..cases import Case, Record
from ..timing import median_milliseconds


def measure(case: Case, on_gpu: bool) -> Record:
    # Read on import. Without the first, only Intel's GPUs are used.
    os.environ["OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"] = "1"
    os.environ["OPENCV_OPENCL_DEVICE"] = ":GPU:" if on_gpu else ":CPU:"
    import cv2

    if not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV finds no OpenCL device")
    # From OpenCV 5, the default engine runs on the CPU whatever the target.
    engine = [cv2.dnn.ENGINE_CLASSIC] if hasattr(cv2.dnn, "ENGINE_CLASSIC") else []
    if not engine and not cv2.__version__.startswith("4."):
        raise RuntimeError(f"OpenCV {cv2.__version__} lacks the engine that runs on OpenCL")
    net = cv2.dnn.readNetFromONNX(str(case.fixed_onnx), *engine)
    net.setPreferableBackend(cv2.dnn.DNN_BACKEND_OPENCV)
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    inputs = case.inputs()

    def run() -> Any:
        for name, value in inputs.items():
            net.setInput(value, name)
        return net.forward()

    return {
        "version": cv2.__version__,
        "device": cv2.ocl.Device_getDefault().name(),
        "error": case.error(run()),
        "milliseconds": median_milliseconds(run),
    }
