"""Published models whose values leave the range of halves, under precision=f16 in each host."""

import numpy as np
import pytest
from tokenizers import Tokenizer

from support import ir, models
from support.accuracy import F16_BOUND, relative_error
from support.sessions import cpu_session, plugin_session
from support.speech import ENGLISH_WITHOUT_TIMES, whisper_inputs

pytestmark = [pytest.mark.slow, pytest.mark.download]

SENTENCE = "The house is wonderful, and the garden behind it is full of old apple trees."


@pytest.fixture(params=["provider", "command", "ir"])
def in_halves(request, embercl):
    """in_halves(path, inputs) gives a model's first output."""

    def run(path, inputs):
        if request.param == "provider":
            return plugin_session(path, precision="f16").run(None, inputs)[0]
        if request.param == "ir":
            converted = path.with_suffix(".xml")
            path = converted if converted.exists() else ir.convert(path, converted)
        return embercl.outputs(path, *embercl.input_flags(inputs), "--precision", "f16")[0]

    return run


def text_inputs(folder, text):
    ids = np.array([Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def assert_close(in_halves, path, inputs):
    error = relative_error(in_halves(path, inputs), cpu_session(path).run(None, inputs)[0])
    print(f"{path.parent.name}: error {error:.1e}")
    assert error <= F16_BOUND


@pytest.mark.parametrize("repository", ["google-t5/t5-small", "google/flan-t5-small"])
def test_a_t5_encoder_keeps_its_accuracy(repository, in_halves):
    folder = models.from_optimum(repository, "text2text-generation")
    inputs = text_inputs(folder, f"translate English to German: {SENTENCE}")
    assert_close(in_halves, folder / "encoder_model.onnx", inputs)


@pytest.mark.parametrize("position", [0, 4000])
def test_smollm2_keeps_its_accuracy(position, in_halves):
    folder = models.from_optimum("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past")
    inputs = text_inputs(folder, SENTENCE)
    inputs["position_ids"] = position + np.arange(inputs["input_ids"].size)[None]
    for layer in range(30):
        for kind in ("key", "value"):
            inputs[f"past_key_values.{layer}.{kind}"] = np.zeros((1, 3, 0, 64), np.float32)
    assert_close(in_halves, folder / "model.onnx", inputs)


def assert_same_text(in_halves, folder, inputs, prompt, end, words):
    """Where every next token is the one that f32 chose, greedy decoding gives the same text."""
    encoder, decoder = folder / "encoder_model.onnx", folder / "decoder_model.onnx"
    others = {"encoder_hidden_states": cpu_session(encoder).run(None, inputs)[0]}
    if "attention_mask" in inputs:
        others["encoder_attention_mask"] = inputs["attention_mask"]
    cpu, tokens = cpu_session(decoder), list(prompt)
    while tokens[-1] != end and len(tokens) < 60:
        logits = cpu.run(["logits"], {"input_ids": np.array([tokens]), **others})[0]
        tokens.append(int(logits[0, -1].argmax()))
    text = Tokenizer.from_file(str(folder / "tokenizer.json")).decode(tokens)
    print(text)
    assert words in text

    others["encoder_hidden_states"] = in_halves(encoder, inputs)
    logits = in_halves(decoder, {"input_ids": np.array([tokens[:-1]]), **others})
    assert logits[0, len(prompt) - 1 :].argmax(-1).tolist() == tokens[len(prompt) :]


def test_t5_gives_the_same_translation(in_halves):
    folder = models.from_optimum("google-t5/t5-small", "text2text-generation")
    inputs = text_inputs(folder, f"translate English to German: {SENTENCE}")
    assert_same_text(in_halves, folder, inputs, prompt=[0], end=1, words="Das Haus ist wunderbar")


def test_whisper_gives_the_same_transcript(in_halves, tmp_path):
    folder = models.from_optimum("openai/whisper-tiny", "automatic-speech-recognition")
    inputs = whisper_inputs(folder, SENTENCE, tmp_path)
    assert_same_text(in_halves, folder, inputs, ENGLISH_WITHOUT_TIMES, end=50257, words="wonderful")
