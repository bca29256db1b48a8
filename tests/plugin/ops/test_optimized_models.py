"""MiniLM as ONNX Runtime's own tools rewrite it, against its CPU provider."""

import numpy as np
import onnx
import pytest

from support import models
from support.accuracy import F32_BOUND, relative_error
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
    return [make(model).run(None, inputs)[0] for make in (plugin_session, cpu_session)]


@pytest.mark.parametrize("attention", ["Attention", "MultiHeadAttention"])
def test_optimized_minilm_runs_wholly_on_the_plugin(attention):
    model = optimized(attention == "MultiHeadAttention")
    assert {attention, "EmbedLayerNormalization"} <= operators(model)
    error = relative_error(*outputs(model))
    print(f"minilm with {attention}: error {error:.1e}")
    assert error <= F32_BOUND


def test_optimized_and_quantized_minilm_keeps_its_embeddings(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    path = tmp_path / "quantized.onnx"
    quantize_dynamic(optimized(), path, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    assert "QAttention" in operators(onnx.load(path))
    actual, expected = outputs(path)
    norms = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    cosines = (actual * expected).sum(-1) / norms
    print(f"optimized and quantized minilm: least cosine of a token {cosines.min():.5f}")
    assert cosines.min() >= 0.99
