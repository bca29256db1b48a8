"""Networks as PyTorch exports them, against ONNX Runtime's CPU provider."""

import numpy as np
import onnx
import pytest

from onnxruntime_ep_embercl import Core
from support import models
from support.accuracy import F32_BOUND, WEIGHT_BOUND, relative_error
from support.sessions import cpu_session, plugin_session

pytestmark = [pytest.mark.slow, pytest.mark.download]
each_exporter = pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])


@each_exporter
@pytest.mark.parametrize(
    "name", ["unet", "efficientnet", "convnext", "vgg", "distilbert", "vit", "whisper", "detr"]
)
def test_a_network_runs_wholly_on_the_plugin(name, exporter):
    path, inputs = models.exported(name, exporter)
    cpu = cpu_session(path)
    expected = cpu.run(None, inputs)
    actual = plugin_session(path).run(None, inputs)
    errors = [relative_error(*pair) for pair in zip(actual, expected, strict=True)]
    print(f"{name}.{exporter}: error {max(errors):.1e}")
    assert all(error <= F32_BOUND for error in errors)

    turned = {key: np.flip(value, -1).copy() for key, value in inputs.items()}
    assert relative_error(cpu.run(None, turned)[0], expected[0]) > 100 * F32_BOUND


def greedy_tokens(session, prompt, count):
    """The tokens, and the logits that chose them."""
    inputs = {"input_ids": prompt, "past": np.zeros((6, 2, 1, 12, 0, 64), np.float32)}
    tokens, scores = [], []
    for _ in range(count):
        logits, past = session.run(None, inputs)
        scores.append(logits[0, -1])
        tokens.append(int(scores[-1].argmax()))
        inputs = {"input_ids": np.array([tokens[-1:]]), "past": past}
    return tokens, scores


@each_exporter
def test_distilgpt2_picks_the_same_tokens_with_past_keys_and_values(exporter):
    path, inputs = models.exported("distilgpt2", exporter)
    expected, expected_scores = greedy_tokens(cpu_session(path), inputs["input_ids"], 20)
    tokens, scores = greedy_tokens(plugin_session(path), inputs["input_ids"], 20)
    print(f"distilgpt2.{exporter}: error {relative_error(scores, expected_scores):.1e}, {tokens}")
    assert len(set(expected)) > 5
    assert tokens == expected
    assert relative_error(scores, expected_scores) <= F32_BOUND


def test_dynamically_quantized_minilm_keeps_its_embeddings(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    path = tmp_path / "quantized.onnx"
    quantize_dynamic(onnx.load(models.path("minilm")), path)
    assert any(node.op_type == "MatMulInteger" for node in onnx.load(path).graph.node)
    inputs = models.inputs("minilm", 2, 24, 0)
    expected = cpu_session(path).run(None, inputs)[0]
    actual = plugin_session(path).run(None, inputs)[0]
    norms = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    cosines = (actual * expected).sum(-1) / norms
    print(f"quantized minilm: least cosine of a token {cosines.min():.5f}")
    assert cosines.min() >= 0.99
    assert Core().compile_model(path).report()["weight_bytes"] <= WEIGHT_BOUND * path.stat().st_size
