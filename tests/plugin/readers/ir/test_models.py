"""Real networks as OpenVINO converts them, against its CPU plugin and against their ONNX files."""

import collections
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import ir, models
from support.accuracy import F32_BOUND, WEIGHT_BOUND, relative_error

slow, download = pytest.mark.slow, pytest.mark.download


def source_and_inputs(name):
    if name == "vit":
        path, (port,) = models.exported("vit", "torchscript")
        return path, [{port: models.images(1, 224, seed)} for seed in (0, 1)]
    if name == "minilm":
        return models.path(name), [models.tokens(2, 16), models.tokens(3, 7, seed=1)]
    return models.path(name), [models.inputs(name, seed=seed) for seed in (0, 1)]


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("mobilenet_v2", True),
        pytest.param("minilm", True, marks=download),
        pytest.param("mobilenet_v2", False, marks=slow),
        pytest.param("minilm", False, marks=[slow, download]),
        *(pytest.param("alexnet", compress, marks=slow) for compress in (True, False)),
        *(
            pytest.param(name, compress, marks=[slow, download])
            for name in ("resnet50", "vit")
            for compress in (True, False)
        ),
    ],
)
def test_a_converted_model_matches_openvino(package, tmp_path, name, compress):
    source, (first, second) = source_and_inputs(name)
    path = ir.convert(source, tmp_path / "model.xml", compress)
    model = package.Core().compile_model(path)
    expected = [ir.reference(path, inputs)[0] for inputs in (first, second)]
    path.with_suffix(".bin").unlink()

    errors = [relative_error(model(first)[0], expected[0])]
    if name == "minilm":
        errors.append(relative_error(model(second)[0], expected[1]))
    else:
        assert relative_error(*expected) > 100 * F32_BOUND, "the output ignores the input"
    print(f"{name}, compress={compress}: error {max(errors):.1e}")
    assert all(error <= F32_BOUND for error in errors)


@pytest.mark.parametrize(
    "name", ["resnet50_random", "mobilenet_v2", pytest.param("minilm", marks=download)]
)
def test_an_ir_has_the_launches_of_its_onnx_file(package, tmp_path, name):
    shapes = {port: array.shape for port, array in models.inputs(name).items()}

    def launches(path):
        plan = package.Core().inspect(path, shapes=shapes)["plan"]
        kinds = ((launch["problem"], launch["variant"]) for launch in plan["launches"])
        return collections.Counter(kinds), plan["kernels"], plan["weight_bytes"]

    converted = ir.convert(models.path(name), tmp_path / "model.xml", compress=True)
    (*ours, our_bytes), (*theirs, their_bytes) = launches(converted), launches(models.path(name))
    assert ours == theirs
    assert our_bytes <= their_bytes  # Embeddings stay in halves.
    converted.with_suffix(".bin").unlink()


@slow
@download
def test_a_resnet_quantized_by_nncf_stays_close_to_openvino(package, tmp_path):
    import nncf

    samples = nncf.Dataset([models.images(1, 224, seed) for seed in range(1, 9)])
    quantized = nncf.quantize(ir.ov.convert_model(models.path("resnet50")), samples, subset_size=8)
    path = ir.save(quantized, tmp_path / "model.xml", compress=True)
    assert 'type="FakeQuantize"' in path.read_text()

    def similarity(a, b):
        a, b = a - a.mean(), b - b.mean()  # All scores share a large offset.
        return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))

    inputs = models.inputs("resnet50", batch=2)
    actual = package.Core().compile_model(path)(inputs)[0]
    (expected,) = ir.reference(path, inputs)
    alike = [similarity(*pair) for pair in zip(actual, expected, strict=True)]
    print(f"cosine similarity {alike}, and between the two images {similarity(*expected)}")
    assert min(alike) >= 0.99 > similarity(*expected)


@slow
@download
@pytest.mark.parametrize("mode", ["INT8_ASYM", "INT4_SYM", "NF4"])
def test_minilm_compressed_by_nncf_stays_compressed(package, tmp_path, mode):
    import nncf

    source = ir.ov.convert_model(models.path("minilm"))
    compressed = nncf.compress_weights(source, mode=nncf.CompressWeightsMode[mode])
    path = ir.save(compressed, tmp_path / "model.xml", compress=True)
    model, inputs = package.Core().compile_model(path), models.tokens(2, 16)
    error = relative_error(model(inputs)[0], ir.reference(path, inputs)[0])
    share = model.report()["weight_bytes"] / path.with_suffix(".bin").stat().st_size
    print(f"minilm in {mode}: error {error:.1e}, {share:.3f} times its weights on the device")
    assert error <= F32_BOUND
    assert share <= WEIGHT_BOUND


def test_a_spread_of_the_node_tests_passes_from_ir(command):
    names = "^test_(gemm_all_attributes|layer_normalization_2d_axis1|slice_neg|argmax_no_k.*le)$"
    script = Path(__file__).with_name("node_tests.py")
    arguments = [sys.executable, script, "--command", command, "--filter", names]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert "4 of 4 count: 4 passed" in result.stdout, result.stdout + result.stderr
