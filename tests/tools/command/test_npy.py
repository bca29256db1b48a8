"""The .npy files that `embercl run` reads and writes, through a model that returns its inputs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

from support.builder import Builder
from support.npy_files import BAD_FILES, TYPES, encoded, sample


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


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(embercl, cause):
    arguments = echo_arguments(embercl, [np.zeros(4, np.float32)], [BAD_FILES[cause]])
    message = embercl.error("run", *arguments, capped=True)
    assert "0.npy" in message
    assert cause in message
