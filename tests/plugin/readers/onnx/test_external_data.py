"""Weights in files beside the model."""

import os

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, numpy_helper

from plugin.readers.onnx.protos import X, constants_model


def external_model(location, **entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[4])
    tensor.data_location = TensorProto.EXTERNAL
    for key, text in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(text))
    return constants_model(tensor)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
    return path


@pytest.mark.parametrize("one_file", [True, False])
def test_weights_are_found_as_onnx_saves_them(embercl, tmp_path, one_file):
    arrays = [np.arange(3, dtype=np.uint8), np.arange(6, dtype=np.float32).reshape(2, 3)]
    proto = constants_model(*(numpy_helper.from_array(a, f"w{i}") for i, a in enumerate(arrays)))
    path = tmp_path / "мои модели" / "model.onnx"
    path.parent.mkdir()
    onnx.save(
        proto, path, save_as_external_data=True, all_tensors_to_one_file=one_file, size_threshold=0
    )
    assert len(list(path.parent.iterdir())) == (2 if one_file else 3)
    for actual, expected in zip(embercl.run(path), arrays, strict=True):
        assert_array_equal(actual, expected)


def test_weights_may_lie_in_a_subfolder_at_an_odd_offset(embercl):
    embercl.save(b"abc" + X.tobytes() + b"rest", "data/w.bin")
    embercl.save(external_model("./data/w.bin", offset=3))
    assert_array_equal(embercl.run("model.onnx")[0], X)


@pytest.mark.parametrize("store", ["hub/models--a--b/blobs/2", "hub/blobs/ab/ab12"])
def test_the_links_of_a_hugging_face_cache_are_followed(embercl, tmp_path, store):
    snapshot = tmp_path / "hub/models--a--b/snapshots/main/onnx"
    link(snapshot / "model.onnx_data", embercl.save(X.tobytes(), store))
    blob = embercl.save(external_model("model.onnx_data"), "hub/models--a--b/blobs/1")
    assert_array_equal(embercl.run(link(snapshot / "model.onnx", blob))[0], X)


@pytest.mark.parametrize("folder", ["models", "hub/models--a--b/snapshots/main"])
@pytest.mark.parametrize("route", ["absolute", "parent", "link", "linked folder", "sibling"])
def test_files_outside_the_models_folder_are_refused(embercl, tmp_path, folder, route):
    private = embercl.save(X.tobytes(), f"{folder}-private/w.bin")
    link(tmp_path / folder / "link.bin", private)
    link(tmp_path / folder / "linked", private.parent)
    location = {
        "absolute": private,
        "parent": f"a/../../{private.parent.name}/w.bin",
        "link": "link.bin",
        "linked folder": "linked/w.bin",
        "sibling": f"../{private.parent.name}/w.bin",
    }[route]
    message = embercl.refusal(external_model(location), f"{folder}/model.onnx")
    assert "outside the model's folder" in message


@pytest.mark.parametrize(
    ("contents", "entries", "cause"),
    [
        (X.tobytes()[:-1], {}, "cut short"),
        (X.tobytes(), {"offset": 2**64 - 8}, "cut short"),
        (X.tobytes(), {"offset": -4}, "is not a size"),
        (X.tobytes(), {"length": 12}, "needs 16 bytes, but it has 12"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", {}, "Git LFS pointer"),
        (b"<!DOCTYPE html><title>Sign in</title>", {}, "HTML page"),
    ],
)
def test_weights_that_do_not_fit_are_refused(embercl, contents, entries, cause):
    embercl.save(contents, "w.bin")
    message = embercl.refusal(external_model("w.bin", **entries))
    assert 'the tensor "w"' in message
    assert cause in message


def test_weights_that_are_not_a_file_are_refused(embercl, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in embercl.refusal(external_model("pipe"))
    assert 'gone.bin": No such file' in embercl.refusal(external_model("gone.bin"))
    assert "no valid file name" in embercl.refusal(external_model("pipe\0.bin"))
