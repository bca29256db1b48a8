"""Environments that put every OpenCL runtime on the same driver, in the same state."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from . import worker

_CACHE_VARIABLES = (
    *("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "NEO_CACHE_DIR", "MESA_SHADER_CACHE_DIR"),
    "__GL_SHADER_DISK_CACHE_PATH",  # NVIDIA's for Vulkan.
)


def _registered_drivers() -> list[str]:
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    named = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    listed = [file.read_text().strip() for file in sorted(vendors.glob("*.icd"))]
    return list(dict.fromkeys(filter(None, named + listed)))


def only_driver_of(device: str, work: Path) -> dict[str, str]:
    """An environment in which any loader sees just the driver that has the named device.

    Some runtimes look only at the first platform, some loaders ignore OCL_ICD_FILENAMES, and
    loading an unused driver would add to every start.
    """
    vendors = work / "vendors"
    vendors.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "OCL_ICD_VENDORS": f"{vendors}/"}
    environment.pop("OCL_ICD_FILENAMES", None)
    for driver in _registered_drivers():
        (vendors / "driver.icd").write_text(f"{driver}\n")
        (found,) = worker.call("runtimes.empty:devices", [None], environment, timeout=60)
        if device in found.get("devices", []):
            return environment
    print(f"The driver of {device} could not be singled out. Check the device of each peer.")
    return dict(os.environ)


@contextlib.contextmanager
def empty_driver_cache(environment: Mapping[str, str]) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        yield {**environment, **dict.fromkeys(_CACHE_VARIABLES, folder)}
