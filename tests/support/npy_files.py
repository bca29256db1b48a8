"""Good and bad .npy files, for the command's tests and the fuzzer's seeds."""

import io

import numpy as np
from numpy.lib import format as npy

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"]


def encoded(array, version=None):
    stream = io.BytesIO()
    npy.write_array(stream, array, version)
    return stream.getvalue()


def sample(dtype, shape=(2, 3, 5)):
    numbers = np.random.default_rng(0).integers(-(2**40), 2**40, shape)
    return np.asarray(numbers % 1000 / 8 if "f" in dtype else numbers % 3 * numbers).astype(dtype)


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()


GOOD = encoded(np.zeros(4, np.float32))
BAD_FILES = {
    "not an .npy file": b"1, 2, 3, 4\n",
    ".npz archive": b"PK\x03\x04",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "cut short within its header": GOOD[:40],
    "cut short: f32 of shape 4 needs 16 bytes, but it has 15": GOOD[:-1],
    "needs 16 bytes, but it has 17": GOOD + b"\0",
    "its format is 4": GOOD[:6] + b"\x04" + GOOD[7:],
    '"|O"': encoded(np.array([None])),
    '"<c8"': encoded(np.zeros(4, np.complex64)),
    "records": encoded(np.zeros(4, [("a", "f4")])),
    "lacks the type or the shape": with_header("{'descr': '<f4'}"),
    "header is damaged": with_header("{'descr': '<f4"),
    "shape in its header": with_header("{'descr': '<f4', 'shape': (-4,)}"),
    "does not fit": with_header(f"{{'descr': '<f4', 'shape': ({2**62}, 4)}}"),
}
