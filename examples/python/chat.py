"""Chats with SmolLM2-135M-Instruct, or with another model that onnxruntime-genai's builder knows.

The first start converts the published weights. docs/language-models.md says what to install.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jinja2.sandbox import SandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import onnxruntime_ep_embercl as embercl

HOME = Path.home() / ".cache" / "embercl"


def converted(model: str, precision: str) -> Path:
    """The folder that the builder writes for a name on Hugging Face, unless `model` is one."""
    if (Path(model) / "genai_config.json").exists():
        return Path(model)
    folder = HOME / "models" / f"{model.replace('/', '--')}-{precision}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            # It computes in halves only for a GPU's provider, and needs no such GPU to write that.
            options = ["-m", model, "-p", precision, "-e", "cpu" if precision == "fp32" else "cuda"]
            options += ["-o", f"{work}/model", "-c", f"{work}/downloads"]
            options += ["--extra_options", "hf_token=false", "prune_lm_head=true"]
            builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
            subprocess.run([*builder, *options], stdout=sys.stderr, check=True)
            Path(work, "model").rename(folder)
    return folder


class Decoder:
    """Keeps the keys and values of one sequence on the device."""

    def __init__(self, folder: Path, room: int) -> None:
        config = json.loads((folder / "genai_config.json").read_text())["model"]
        self.room = min(room, config["context_length"])
        self.ends = set(np.atleast_1d(config["eos_token_id"]).tolist())
        self.seen: list[int] = []

        model = embercl.Core({"cache_dir": HOME}).compile_model(folder / "model.onnx")
        self.request = model.create_infer_request()
        sizes = config["decoder"]
        shape = (1, sizes["num_key_value_heads"], self.room, sizes["head_size"])
        for port in model.inputs:
            if port.name.startswith("past_key_values"):
                present = port.name.replace("past_key_values", "present")
                self.request.keep(present, port, np.zeros(shape, port.dtype))

    def next_token(self, tokens: list[int]) -> int:
        """Runs those that the cache lacks. The mask's length says where they go."""
        known = len(self.seen) if tokens[:-1][: len(self.seen)] == self.seen else 0
        new, mask = np.array([tokens[known:]], np.int64), np.ones((1, len(tokens)), np.int64)
        scores = self.request.infer({"input_ids": new, "attention_mask": mask})["logits"][0, -1]
        self.seen = tokens.copy()
        return int(scores.argmax())

    def generate(self, prompt: list[int], most: int) -> Iterator[int]:
        if len(prompt) >= self.room:
            sys.exit(
                f"The conversation has {len(prompt)} tokens, and there is room for {self.room}."
            )
        tokens = prompt.copy()
        for _ in range(min(most, self.room - len(prompt))):
            tokens.append(self.next_token(tokens))
            if tokens[-1] in self.ends:
                return
            yield tokens[-1]


def typed_questions() -> Iterator[str]:
    while True:
        try:
            yield input("> ")
        except EOFError:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("questions", nargs="*", help="asked in turn. Without any, they are read as you type")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a builder's folder")
    add("--precision", choices=["fp16", "int4", "fp32"], default="fp16")
    add("--max-tokens", type=int, default=256, help="of one answer")
    add("--room", type=int, default=4096, help="for the tokens of the whole conversation")
    arguments = parser.parse_args()

    folder = converted(arguments.model, arguments.precision)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    special = json.loads((folder / "tokenizer_config.json").read_text())
    templates = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    template = templates.from_string((folder / "chat_template.jinja").read_text(), special)
    decoder = Decoder(folder, arguments.room)

    messages = []
    for question in arguments.questions or typed_questions():
        messages.append({"role": "user", "content": question})
        text = template.render(messages=messages, add_generation_prompt=True)
        prompt = tokenizer.encode(text, add_special_tokens=False).ids
        stream, pieces, times = DecodeStream(skip_special_tokens=True), [], []
        for token in decoder.generate(prompt, arguments.max_tokens):
            times.append(time.perf_counter())
            pieces.append(stream.step(tokenizer, token) or "")
            print(pieces[-1], end="", flush=True)
        print()
        if len(times) > 1:
            print(f"[{1 / np.median(np.diff(times)):.0f} tokens a second]", file=sys.stderr)
        messages.append({"role": "assistant", "content": "".join(pieces)})


if __name__ == "__main__":
    main()
