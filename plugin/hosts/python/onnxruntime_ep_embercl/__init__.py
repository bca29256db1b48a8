"""EmberCL, an OpenCL execution provider for ONNX Runtime.

import onnxruntime as ort
import onnxruntime_ep_embercl as embercl

ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
providers = [(embercl.get_ep_name(), {"cache_dir": "~/.cache/embercl"})]
session = ort.InferenceSession("model.onnx", providers=providers)

Without ONNX Runtime, and for OpenVINO IR files too:

model = embercl.Core({"cache_dir": "~/.cache/embercl"}).compile_model("model.xml")
scores = model({"input": pixels})[0]
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._c_api import Error
    from ._inference import CompiledModel, Core, InferRequest, Outputs, Port

__all__ = [
    "CompiledModel",
    "Core",
    "Error",
    "InferRequest",
    "Outputs",
    "Port",
    "get_ep_name",
    "get_ep_names",
    "get_library_path",
    "get_resident_ep_name",
]


def __getattr__(name: str) -> object:
    """The classes are imported on first use, so that the command does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import _inference

    return getattr(_inference, name)


def _installed_file(name: str) -> Path:
    path = Path(__file__).resolve().parent / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. Build and install it with `pip install .`")
    return path


def get_library_path() -> str:
    """The absolute path of the plugin, for `register_execution_provider_library`."""
    return str(_installed_file("lib/libembercl.so"))


def get_ep_name() -> str:
    """The name by which a session selects the provider."""
    return "EmberCLExecutionProvider"


def get_resident_ep_name() -> str:
    """The name of the provider whose inputs and outputs are on the device, for I/O binding."""
    return "EmberCLResidentExecutionProvider"


def get_ep_names() -> list[str]:
    """That name as a list, for a session's `providers`."""
    return [get_ep_name()]
