"""EmberCL, an OpenCL execution provider for ONNX Runtime.

import onnxruntime as ort
import onnxruntime_ep_embercl as embercl

ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
providers = [(embercl.get_ep_name(), {"cache_dir": "~/.cache/embercl"})]
session = ort.InferenceSession("model.onnx", providers=providers)
"""

from pathlib import Path

__all__ = ["get_ep_name", "get_ep_names", "get_library_path"]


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


def get_ep_names() -> list[str]:
    """The names of all providers in the plugin."""
    return [get_ep_name()]
