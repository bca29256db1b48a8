"""docs/language-models.md, on trained weights."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support import language_models
from support.layer import events
from support.manual import ROOT, commands, snippets

pytestmark = [pytest.mark.slow, pytest.mark.download, pytest.mark.timeout(1800)]

PAGE = "docs/language-models.md"
PROMPT = [504, 3575, 282, 4649, 314]

SPEAK = """
import subprocess, wave
import numpy as np
words = "The weather is nice today."
subprocess.run(["espeak-ng", "-s", "140", "-w", "said.wav", words], check=True)
with wave.open("said.wav") as file:
    samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
    moments = np.arange(0, len(samples), file.getframerate() / 16000)
audio = np.interp(moments, np.arange(len(samples)), samples).astype(np.float32)
"""

HEAR_ON_THE_CPU = """
heard = ORTModelForSpeechSeq2Seq.from_pretrained("whisper").generate(features, language="en")
print(text, *processor.batch_decode(heard, skip_special_tokens=True), sep="\\n")
"""


@pytest.fixture
def on_the_device(build_dir, tmp_path):
    """Runs a command in the test's folder, and gives what it prints."""

    def run(*command):
        layer = events.environment(build_dir, tmp_path / "log")
        process = subprocess.run(
            command, cwd=tmp_path, env=os.environ | layer, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        assert "CPU provider" not in process.stderr
        assert events.read(tmp_path / "log")["launch"]
        return process.stdout

    return run


def snippet(word):
    (text,) = [text for text in snippets(PAGE, "python") if word in text]
    return text


@pytest.fixture(scope="module")
def greedy_tokens():
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(language_models.SMOLLM2, dtype=torch.float32)
    return model.generate(torch.tensor([PROMPT]), max_new_tokens=8, do_sample=False)[0].tolist()


@pytest.mark.parametrize("word", ["request.keep", "io_binding", "onnxruntime_genai"])
def test_each_host_gives_pytorchs_tokens(word, greedy_tokens, on_the_device, tmp_path):
    (tmp_path / "smollm2").symlink_to(language_models.from_genai("fp16"))
    python = language_models.python_with("genai")
    assert json.loads(on_the_device(python, "-c", f"{snippet(word)}print(tokens)")) == greedy_tokens


def test_a_stateful_ir_names_the_capital(greedy_tokens, on_the_device, tmp_path):
    (tmp_path / "smollm2-ir").symlink_to(language_models.from_optimum_intel("int8"))
    tokens = json.loads(on_the_device(sys.executable, "-c", f"{snippet('beam_idx')}print(tokens)"))
    assert tokens[:7] == greedy_tokens[:7]


def test_whisper_hears_what_it_does_on_the_cpu(on_the_device, tmp_path):
    folder = language_models.from_optimum_merged(
        "openai/whisper-tiny", "automatic-speech-recognition"
    )
    (tmp_path / "whisper").symlink_to(folder)
    code = SPEAK + snippet("SpeechSeq2Seq") + HEAR_ON_THE_CPU
    ours, theirs = on_the_device(sys.executable, "-c", code).splitlines()
    assert ours == theirs
    assert len(ours.split()) > 3


def test_the_chat_converts_the_published_weights_and_answers(on_the_device, tmp_path, monkeypatch):
    (command,) = [line for line in commands(PAGE) if "chat.py" in line]
    _, script, question = shlex.split(command)
    python = language_models.python_with("genai")
    monkeypatch.setenv(
        "XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    first, second = on_the_device(python, ROOT / script, question, "And of Italy?").splitlines()
    assert "Paris" in first
    assert "Rome" in second
