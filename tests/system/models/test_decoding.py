"""Language and speech models in the forms that people have, wholly on the device.

The reference decodes greedily. The plugin is then given the same tokens, with a past of its own, so
where its every choice is the same, it would have written the same text.
"""

import numpy as np
import onnx
import pytest
from tokenizers import Tokenizer

from onnxruntime_ep_embercl import Core
from support import ir, language_models, models
from support.accuracy import F16_BOUND, F32_BOUND, WEIGHT_BOUND, relative_error
from support.language_models import SMOLLM2
from support.sessions import cpu_session, plugin_session
from support.speech import ENGLISH_WITHOUT_TIMES, whisper_inputs

pytestmark = [pytest.mark.slow, pytest.mark.download]

QUESTION = "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n"
SENTENCE = "The house is wonderful, and the garden behind it is full of old apple trees."


def tokenizer(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def token_inputs(tokens, earlier):
    total = earlier + len(tokens)
    return {
        "input_ids": np.array([tokens]),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(earlier, total)[None],
        "use_cache_branch": np.array([earlier > 0]),
        "beam_idx": np.zeros(1, np.int32),
    }


def empty_past(port):
    _, heads, _, size = port.shape
    # onnxruntime-genai leaves the size of a head open.
    shape = 1, heads, 0, size if isinstance(size, int) else 64
    return np.zeros(shape, np.float16 if "float16" in port.type else np.float32)


def session_steps(first, later=None, **others):
    """step(tokens, earlier) gives the last logits. `later` takes over once there is a past."""
    past = {p.name: empty_past(p) for p in first.get_inputs() if p.name.startswith("past")}

    def step(tokens, earlier):
        session = later if earlier and later else first
        known = token_inputs(tokens, earlier) | past | others
        results = session.run(None, {port.name: known[port.name] for port in session.get_inputs()})
        for port, result in zip(session.get_outputs()[1:], results[1:], strict=True):
            # After its first step, a merged decoder gives only stand-ins for the encoder's past.
            if not (earlier and ".encoder." in port.name):
                past[port.name.replace("present", "past_key_values")] = result
        return results[0][0, -1]

    return step


def request_steps(request, names):
    def step(tokens, earlier):
        known = token_inputs(tokens, earlier)
        return np.array(request.infer({name: known[name] for name in names})[0][0, -1])

    return step


def assert_decodes_alike(ours, reference, prompt, bound, end=None):
    """Returns up to 40 tokens."""
    tokens, earlier, actual, expected = list(prompt), 0, [], []
    while len(expected) < 40 and tokens[-1] != end:
        actual.append(ours(tokens[earlier:], earlier))
        expected.append(reference(tokens[earlier:], earlier))
        earlier = len(tokens)
        tokens.append(int(expected[-1].argmax()))
    same = np.argmax(actual, -1) == tokens[len(prompt) :]
    error = relative_error(actual, expected)
    print(f"error {error:.1e}, {same.sum()} of {same.size} tokens the same")
    assert error <= bound
    assert same.all() or bound > F32_BOUND
    return tokens[len(prompt) :]


def assert_answers(ours, reference, folder, bound):
    words = tokenizer(folder)
    tokens = assert_decodes_alike(ours, reference, words.encode(QUESTION).ids, bound)
    assert len(tokens) == 40
    assert "light" in words.decode(tokens)


def assert_stays_compressed(model, *files):
    share = model.report()["weight_bytes"] / sum(file.stat().st_size for file in files)
    print(f"{share:.3f} times its files on the device")
    assert share <= WEIGHT_BOUND


def with_exact_activations(path):
    """At accuracy_level 4, the CPU provider rounds them to 8 bits."""
    model = onnx.load(path)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 1
    return model


@pytest.mark.parametrize(
    ("form", "precision"),
    [("optimum", "f32"), ("fp32", "f32"), ("int4", "f32"), ("int4", "f16"), ("fp16", "f16")],
)
def test_smollm2_answers_under_onnxruntime(form, precision):
    if form == "optimum":
        folder = models.from_optimum(SMOLLM2, "text-generation-with-past")
    else:
        folder = language_models.from_genai(form)
    path = folder / "model.onnx"
    ours = session_steps(plugin_session(path, precision=precision))
    reference = session_steps(cpu_session(with_exact_activations(path)))
    assert_answers(ours, reference, folder, F32_BOUND if precision == "f32" else F16_BOUND)


def test_genais_four_bits_stay_compressed():
    folder = language_models.from_genai("int4")
    model = Core().compile_model(folder / "model.onnx")
    assert_stays_compressed(model, *folder.glob("model.onnx*"))


@pytest.mark.parametrize("weights", ["int4", "int8"])
def test_smollm2_answers_from_a_compressed_stateful_ir(weights):
    folder = language_models.from_optimum_intel(weights)
    path = folder / "openvino_model.xml"
    model = Core().compile_model(path)
    assert_stays_compressed(model, path.with_suffix(".bin"))
    names = [port.name for port in model.inputs]
    ours = request_steps(model.create_infer_request(), names)
    reference = request_steps(ir.exact_model(path).create_infer_request(), names)
    assert_answers(ours, reference, folder, F32_BOUND)


def decoded_text(folder, inputs, is_merged, prompt, end):
    files = ["model_merged"] if is_merged else ["model", "with_past_model"]

    def steps(session):
        states = session(folder / "encoder_model.onnx").run(None, inputs)[0]
        return session_steps(
            *(session(folder / f"decoder_{name}.onnx") for name in files),
            encoder_hidden_states=states,
            encoder_attention_mask=inputs.get("attention_mask"),
        )

    tokens = assert_decodes_alike(steps(plugin_session), steps(cpu_session), prompt, F32_BOUND, end)
    return tokenizer(folder).decode(tokens)


@pytest.mark.parametrize("is_merged", [False, True], ids=["separate", "merged"])
def test_t5_translates_with_a_past(is_merged):
    folder = language_models.from_optimum_merged("google-t5/t5-small", "text2text-generation")
    ids = np.array([tokenizer(folder).encode(f"translate English to German: {SENTENCE}").ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    assert "Das Haus ist wunderbar" in decoded_text(folder, inputs, is_merged, [0], end=1)


@pytest.mark.parametrize("is_merged", [False, True], ids=["separate", "merged"])
def test_whisper_transcribes_with_a_past(is_merged, tmp_path):
    task = "automatic-speech-recognition"
    folder = language_models.from_optimum_merged("openai/whisper-tiny", task)
    inputs = whisper_inputs(folder, SENTENCE, tmp_path)
    assert "wonderful" in decoded_text(folder, inputs, is_merged, ENGLISH_WITHOUT_TIMES, end=50257)
