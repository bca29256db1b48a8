"""MiniLM as ONNX Runtime's own tools rewrite it, against its CPU provider."""

import numpy as np
import onnx
import pytest
from onnx import version_converter

from onnxruntime_ep_embercl import Core
from support import models
from support.accuracy import F32_BOUND, WEIGHT_BOUND, relative_error
from support.sessions import cpu_session, plugin_session

# The optimizer imports PyTorch.
pytestmark = [pytest.mark.slow, pytest.mark.download]


def optimized(multi_head=False):
    from onnxruntime.transformers import fusion_options, optimizer

    options = fusion_options.FusionOptions("bert")
    options.use_multi_head_attention = multi_head
    source = onnx.load(models.path("minilm"))
    model = optimizer.optimize_model(source, "bert", 12, 384, options, opt_level=0).model
    # The quantizer needs this, and the optimizer leaves it out.
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


def operators(model):
    return {node.op_type for node in model.graph.node}


def outputs(model):
    inputs = models.inputs("minilm", 2, 12)
    # The CPU provider's optimizer would round the activations of more products to 8 bits.
    sessions = plugin_session(model), cpu_session(model, optimize=False)
    return [session.run(None, inputs)[0] for session in sessions]


@pytest.mark.parametrize("attention", ["Attention", "MultiHeadAttention"])
def test_optimized_minilm_runs_wholly_on_the_plugin(attention):
    model = optimized(attention == "MultiHeadAttention")
    assert {attention, "EmbedLayerNormalization"} <= operators(model)
    error = relative_error(*outputs(model))
    print(f"minilm with {attention}: error {error:.1e}")
    assert error <= F32_BOUND


def in_opset_21():
    """The quantizers raise a model's opset without converting its nodes."""
    return version_converter.convert_version(onnx.load(models.path("minilm")), 21)


def in_eight_bits(path):
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    class Samples(CalibrationDataReader):
        remaining = iter([models.tokens(2, 12, seed) for seed in (1, 2)])

        def get_next(self):
            return next(self.remaining, None)

    quantize_static(
        in_opset_21(),
        path,
        Samples(),
        op_types_to_quantize=["MatMul", "Gather"],
        per_channel=True,
    )


def in_four_bits(path):
    from onnxruntime.quantization import QuantFormat
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        in_opset_21(),
        block_size=32,
        quant_format=QuantFormat.QDQ if "qdq" in path.name else QuantFormat.QOperator,
        op_types_to_quantize=("MatMul",) if "qdq" in path.name else ("MatMul", "Gather"),
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def assert_stays_compressed(path):
    share = Core().compile_model(path).report()["weight_bytes"] / path.stat().st_size
    print(f"{share:.3f} times its file on the device")
    assert share <= WEIGHT_BOUND


def assert_keeps_its_embeddings(path):
    """Where activations are quantized, a last bit can move one by a whole step."""
    actual, expected = outputs(path)
    norms = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    cosines = (actual * expected).sum(-1) / norms
    print(f"{path.stem} minilm: least cosine of a token {cosines.min():.5f}")
    assert cosines.min() >= 0.99


@pytest.mark.parametrize(
    ("name", "operator"), [("qdq", "DequantizeLinear"), ("operators", "GatherBlockQuantized")]
)
def test_minilm_with_weights_of_int4_stays_compressed(tmp_path, name, operator):
    in_four_bits(path := tmp_path / f"{name}.onnx")
    assert operator in operators(onnx.load(path))
    error = relative_error(*outputs(path))
    print(f"minilm with {operator}: error {error:.1e}")
    assert error <= F32_BOUND
    assert_stays_compressed(path)


def test_statically_quantized_minilm_stays_compressed(tmp_path):
    in_eight_bits(path := tmp_path / "static.onnx")
    assert_stays_compressed(path)
    assert_keeps_its_embeddings(path)


def test_optimized_and_quantized_minilm_keeps_its_embeddings(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    path = tmp_path / "quantized.onnx"
    quantize_dynamic(optimized(), path, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    assert "QAttention" in operators(onnx.load(path))
    assert_keeps_its_embeddings(path)
    assert_stays_compressed(path)
