"""Between NumPy's arrays and the C API's tensors."""

import contextlib
import ctypes
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c_api as c_api

# NumPy knows these once ml_dtypes is imported, which gives the last two a byte for each element.
_NARROW_NAMES = {16: "bfloat16", 21: "uint4", 22: "int4"}
_FOUR_BITS = (21, 22)
_NAMES = c_api.TYPE_NAMES | _NARROW_NAMES
TYPE_CODES = {name: code for code, name in _NAMES.items()}


def dtype_of(code: int) -> np.dtype[Any] | None:
    with contextlib.suppress(ImportError, KeyError):
        if code in _NARROW_NAMES:
            importlib.import_module("ml_dtypes")
        return np.dtype(_NAMES[code])
    return None


def stored_elements(array: NDArray[Any], code: int) -> NDArray[Any]:
    """The memory of a row-major array of the type `code`, as the library takes it."""
    if code not in _FOUR_BITS:
        return array
    codes = np.pad(array.reshape(-1).view(np.uint8) & 15, (0, array.size % 2))
    return np.asarray(codes[0::2] | codes[1::2] << 4, np.uint8)


def copy_of(tensor: c_api.Tensor) -> NDArray[Any]:
    dtype = dtype_of(tensor.type)
    if dtype is None:
        name = _NAMES.get(tensor.type, tensor.type)
        raise c_api.Error(f"NumPy lacks the type {name}: install ml_dtypes", "unsupported")
    array = np.empty(tensor.shape[: tensor.rank], dtype)
    if array.size > 0 and tensor.type in _FOUR_BITS:
        pairs = np.frombuffer(ctypes.string_at(tensor.data, (array.size + 1) // 2), np.uint8)
        codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(-1)
        array.reshape(-1).view(np.uint8)[:] = codes[: array.size]
    elif array.size > 0:
        ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array
