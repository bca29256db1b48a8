"""Finds the other OpenCL runtimes, and the other providers of ONNX Runtime, that are installed."""

import ctypes.util
import importlib.metadata
import importlib.util
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import worker
from .cases import Case, Record
from .results import CUDA, OPENVINO, WEBGPU

NAMES = ("openvino", "opencv", "tinygrad", "cuda", "webgpu")


@dataclass(frozen=True)
class Peer:
    title: str
    module: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)

    def call(
        self, job: str, case: Case, environment: Mapping[str, str], timeout: float, **more: Any
    ) -> Record:
        function = f"runtimes.{self.module}:{job}"
        environment = {**environment, **self.variables}
        return worker.call(function, [case], environment, timeout, **self.arguments, **more)[0]


def _package_folder(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def _find_openvino(folder: Path | None) -> Peer | None:
    if folder is None and (package := _package_folder("openvino")):
        folder = package / "libs"
    if folder is None:
        name = ctypes.util.find_library("openvino_c")
        return Peer(OPENVINO, "openvino", {"library": name}) if name else None
    library = min(folder.resolve().glob("libopenvino_c.so*"), default=None)
    if library is None:
        return None
    # It may need a newer C++ runtime than the one that NumPy would load first.
    path = os.pathsep.join(filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")]))
    return Peer(OPENVINO, "openvino", {"library": str(library)}, {"LD_LIBRARY_PATH": path})


def find_providers(wanted: Sequence[str]) -> dict[str, str]:
    """By title."""
    found = {}
    for title, name, package in (
        (CUDA, "cuda", "onnxruntime-gpu"),
        (WEBGPU, "webgpu", "onnxruntime-ep-webgpu"),
    ):
        if name in wanted and any(importlib.metadata.distributions(name=package)):
            found[title] = name
        elif name in wanted:
            print(f"{package} is not installed, so it is left out")
    return found


def find(wanted: Sequence[str], openvino_folder: Path | None) -> list[Peer]:
    found = {
        "openvino": _find_openvino(openvino_folder),
        "opencv": Peer("OpenCV", "opencv") if _package_folder("cv2") else None,
        "tinygrad": Peer("tinygrad", "tinygrad") if _package_folder("tinygrad") else None,
    }
    wanted = [name for name in wanted if name in found]
    for name in wanted:
        if found[name] is None:
            print(f"{name} is not installed, so it is left out")
    return [peer for name in wanted if (peer := found[name])]
