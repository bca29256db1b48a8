"""Ranks sentences with all-MiniLM-L6-v2 on EmberCL, and shows a cold start against a warm one."""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import onnxruntime_ep_embercl as embercl

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUERY = "How can I make my program start faster?"
SENTENCES = [
    "The bread needs another ten minutes in the oven.",
    "Caching compiled code cuts the time that an application takes to launch.",
    "A graphics card runs thousands of threads at once.",
    "The night train to Vienna leaves at nine.",
    "Load libraries lazily to speed up your software's start-up.",
]
# All that the cold start sees. The warm one gets other lengths, and another batch.
FIRST_TEXT = "Hello."
DRIVER_CACHES = ("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "NEO_CACHE_DIR", "MESA_SHADER_CACHE_DIR")

Inputs = dict[str, NDArray[np.int64]]


@dataclass
class Start:
    seconds: float
    hidden_states: list[NDArray[np.float32]]


def tokenize(texts: list[str]) -> Inputs:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    # The file pads every text to 128 tokens with zeros, where the longest text's length will do.
    rows = [[token for token in tokenizer.encode(text).ids if token != 0] for text in texts]
    ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
    mask = (ids != 0).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def start(model: str, requests: list[Inputs], config: dict[str, str]) -> Start:
    """All that an application does. The two options on fallback only make sure of the device."""
    begin = time.perf_counter()
    ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
    settings = ort.SessionOptions()
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(embercl.get_ep_name(), config)]
    session = ort.InferenceSession(model, settings, providers=providers, enable_fallback=0)
    first = session.run(None, requests[0])[0]
    seconds = time.perf_counter() - begin
    return Start(seconds, [first, *(session.run(None, inputs)[0] for inputs in requests[1:])])


def start_in_fresh_process(model: str, requests: list[Inputs], config: dict[str, str]) -> Start:
    """The driver's own cache is empty too, as it is in a new container."""
    with tempfile.TemporaryDirectory() as driver_cache:
        os.environ.update(dict.fromkeys(DRIVER_CACHES, driver_cache))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(start, model, requests, config).result()


def similarities(hidden_states: NDArray[Any], mask: NDArray[Any]) -> list[float]:
    """The cosine between the first text and each of the others."""
    embeddings = (hidden_states * mask[..., None]).sum(axis=1)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    return [float(cosine) for cosine in embeddings[1:] @ embeddings[0]]


def largest_error(model: str, requests: list[Inputs], results: list[NDArray[Any]]) -> float:
    session = ort.InferenceSession(model, providers=["CPUExecutionProvider"])
    errors = []
    for inputs, result in zip(requests, results, strict=True):
        expected = session.run(None, inputs)[0]
        errors.append(np.linalg.norm(result - expected) / np.linalg.norm(expected))
    return float(np.max(errors))


def shapes_text(requests: list[Inputs]) -> str:
    shapes = sorted({inputs["input_ids"].shape for inputs in requests})
    return ", ".join(f"{texts}x{tokens}" for texts, tokens in shapes)


def main() -> None:
    print(f"Fetching {REPOSITORY} (90 MB, once)", flush=True)
    model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    seen = tokenize([FIRST_TEXT])
    unseen = [tokenize([text]) for text in [QUERY, *SENTENCES]]
    batch = tokenize([QUERY, *SENTENCES])
    requests = [*unseen, batch, seen]

    with tempfile.TemporaryDirectory() as cache_dir:
        print("Starting with an empty kernel cache, then again with a full one", flush=True)
        cold = start_in_fresh_process(model, [seen], {"cache_dir": cache_dir, "prepare": "all"})
        # Under `require`, having to compile anything is an error.
        strict = {"cache_dir": cache_dir, "cache_mode": "require"}
        warm = start_in_fresh_process(model, requests, strict)
        size = sum(file.stat().st_size for file in Path(cache_dir).rglob("*") if file.is_file())

    print(f"\n{QUERY}")
    scores = similarities(warm.hidden_states[len(unseen)], batch["attention_mask"])
    for score, sentence in sorted(zip(scores, SENTENCES, strict=True), reverse=True):
        print(f"  {score:5.2f}  {sentence}")

    error = largest_error(model, requests, warm.hidden_states)
    same_bits = cold.hidden_states[0].tobytes() == warm.hidden_states[-1].tobytes()
    print("\nTime to the first result, each in a new process with the driver's own cache empty")
    print(f"  cold  {cold.seconds:6.2f} s, building the kernels of all shapes")
    print(f"  warm  {warm.seconds:6.2f} s, from a cache of {size / 1e6:.1f} MB")
    print(f"The cold start saw only {shapes_text([seen])} (texts x tokens).")
    print(f"The warm start compiled nothing for {shapes_text([*unseen, batch])}.")
    print(f"Cold and warm outputs are {'identical' if same_bits else 'DIFFERENT'}.")
    print(f"The largest relative error against ONNX Runtime's CPU provider is {error:.1e}.")
    if not (same_bits and error <= 1e-4):
        sys.exit("The result is wrong.")


if __name__ == "__main__":
    main()
