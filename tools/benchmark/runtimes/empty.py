"""An OpenCL program that does nothing: the floor of any start."""

import ctypes
import time
from collections.abc import Iterator
from ctypes import byref, c_int32, c_size_t, c_uint32, c_uint64, c_void_p

from ..cases import Record

_ALL_TYPES = c_uint64(0xFFFFFFFF)
_DEVICE_NAME = 0x102B
_MOST = 32


def _find_devices(opencl: ctypes.CDLL) -> Iterator[tuple[str, c_void_p]]:
    platforms, platform_count = (c_void_p * _MOST)(), c_uint32()
    opencl.clGetPlatformIDs(_MOST, platforms, byref(platform_count))
    for platform in platforms[: platform_count.value]:
        found, count = (c_void_p * _MOST)(), c_uint32()
        opencl.clGetDeviceIDs(c_void_p(platform), _ALL_TYPES, _MOST, found, byref(count))
        for device in map(c_void_p, found[: count.value]):
            name = ctypes.create_string_buffer(1024)
            opencl.clGetDeviceInfo(device, _DEVICE_NAME, c_size_t(len(name)), name, None)
            yield name.value.decode().strip(), device


def devices() -> Record:
    return {"devices": [name for name, _ in _find_devices(ctypes.CDLL("libOpenCL.so.1"))]}


def start(device: str) -> Record:
    """The time to find the device and create a context."""
    opencl = ctypes.CDLL("libOpenCL.so.1")
    begin = time.perf_counter()
    handle = next((handle for name, handle in _find_devices(opencl) if name == device), None)
    if handle is None:
        raise RuntimeError(f"no OpenCL device is named {device!r}")
    status = c_int32()
    opencl.clCreateContext(None, 1, byref(handle), None, None, byref(status))
    seconds = time.perf_counter() - begin
    if status.value != 0:
        raise RuntimeError(f"clCreateContext returned {status.value}")
    return {"seconds": seconds}
