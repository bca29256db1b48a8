"""The .npy files that `embercl run` reads and writes, through a model that returns its inputs."""

import io

import numpy as np
import pytest
from numpy.lib import format as npy
from numpy.testing import assert_array_equal
from onnx import helper

from support.builder import Builder

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"]


def encoded(array, version=None):
    stream = io.BytesIO()
    npy.write_array(stream, array, version)
    return stream.getvalue()


def echo_arguments(embercl, arrays, files):
    model = Builder()
    flags = []
    for index, (array, contents) in enumerate(zip(arrays, files, strict=True)):
        element_type = helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("="))
        model.output(model.input(f"x{index}", array.shape, element_type), None, element_type)
        flags += ["--input", f"x{index}={embercl.save(contents, f'{index}.npy')}"]
    return [embercl.save(model.model()), *flags]


def assert_echoed(embercl, arrays, files=None):
    arguments = echo_arguments(embercl, arrays, files or [encoded(array) for array in arrays])
    for actual, array in zip(embercl.outputs(*arguments), arrays, strict=True):
        assert_array_equal(actual, array.astype(array.dtype.newbyteorder("=")), strict=True)


def sample(dtype, shape=(2, 3, 5)):
    numbers = np.random.default_rng(0).integers(-(2**40), 2**40, shape)
    return np.asarray(numbers % 1000 / 8 if "f" in dtype else numbers % 3 * numbers).astype(dtype)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_every_type_reads_in_each_order(embercl, byte_order, order):
    assert_echoed(embercl, [np.asarray(sample(byte_order + t), order=order) for t in TYPES])


def test_formats_1_to_3_read(embercl):
    array = sample("f4")
    assert_echoed(embercl, [array] * 3, [encoded(array, (major, 0)) for major in (1, 2, 3)])


def test_scalars_vectors_and_empty_arrays_keep_their_shapes(embercl):
    assert_echoed(embercl, [sample("f4", shape) for shape in [(), (1,), (7,), (0,), (3, 0, 2)]])


def test_an_output_file_is_the_one_that_numpy_would_write(embercl, tmp_path):
    array = sample("f4")
    assert_echoed(embercl, [array])
    assert (tmp_path / "out/0.npy").read_bytes() == encoded(array)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["0.npy"]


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


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(embercl, cause):
    arguments = echo_arguments(embercl, [np.zeros(4, np.float32)], [BAD_FILES[cause]])
    message = embercl.error("run", *arguments, capped=True)
    assert "0.npy" in message
    assert cause in message
