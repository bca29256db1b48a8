"""The C API through ctypes, with nothing between the tests and the library."""

import ctypes
import functools
import json
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import numpy as np

from support import sessions

INVALID_ARGUMENT, INVALID_MODEL, UNSUPPORTED, FILE_ERROR, DEVICE_ERROR, CACHE_MISS = range(1, 7)
TYPES = {1: np.float32, 6: np.int32, 7: np.int64}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("type", c_int32),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )

    @classmethod
    def of(cls, array):
        code = next(code for code, dtype in TYPES.items() if array.dtype == dtype)
        return cls(code, array.ndim, (c_int64 * array.ndim)(*array.shape), array.ctypes.data)


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int32),
        ("rank", c_int64),
        ("shape", POINTER(c_int64)),
        ("symbols", POINTER(c_char_p)),
    )


class Failure(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@functools.cache
def load_library():
    library = ctypes.CDLL(str(sessions.build_dir() / "lib" / "libembercl.so"))
    library.embercl_last_error.restype = c_char_p
    return library


def call(name, *arguments):
    """Calls embercl_<name>. Integers are passed as size_t, and text as UTF-8."""
    library = load_library()
    converted = [
        c_size_t(a) if isinstance(a, int) else a.encode() if isinstance(a, str) else a
        for a in arguments
    ]
    function = getattr(library, f"embercl_{name}")
    if name == "free" or name.endswith("_destroy"):
        function.restype = None
    if status := function(*converted):
        raise Failure(status, library.embercl_last_error().decode())


def create(name, *arguments):
    handle = c_void_p()
    call(name, *arguments, byref(handle))
    return handle


def text(name, *arguments):
    pointer = create(name, *arguments)
    value = ctypes.string_at(pointer).decode()
    call("free", pointer)
    return value


def report(name, *arguments):
    return json.loads(text(name, *arguments))


def new_core(**config):
    core = create("core_create")
    for key, value in config.items():
        call("core_set", core, key, str(value))
    return core


def compile_model(core, proto):
    data = proto.SerializeToString()
    return create("core_compile_memory", core, data, len(data), None, 0, None, 0)


def output(request, index=0):
    tensor = Tensor()
    call("request_output", request, index, byref(tensor))
    shape, dtype = tensor.shape[: tensor.rank], np.dtype(TYPES[tensor.type])
    data = ctypes.string_at(tensor.data, int(np.prod(shape)) * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def run(request, array):
    call("request_set_input", request, 0, byref(Tensor.of(array)))
    call("request_run", request)
    return output(request)
