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
DRIVER_CACHES = ("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "NEO_CACHE_DIR", "MESA_SHADER_CACHE_DIR")

Inputs = dict[str, NDArray[np.int64]]


@dataclass
class Start:
    seconds: float
    hidden_states: NDArray[np.float32]


def tokenize(texts: list[str]) -> Inputs:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    # The file pads every text to 128 tokens with zeros, where the longest text's length will do.
    rows = [[token for token in tokenizer.encode(text).ids if token != 0] for text in texts]
    ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
    mask = (ids != 0).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def run_once(model: str, inputs: Inputs, cache_dir: str) -> Start:
    """All that an application does. The two options on fallback only make sure of the device."""
    begin = time.perf_counter()
    ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
    settings = ort.SessionOptions()
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(embercl.get_ep_name(), {"cache_dir": cache_dir})]
    session = ort.InferenceSession(model, settings, providers=providers, enable_fallback=0)
    hidden_states = session.run(None, inputs)[0]
    return Start(time.perf_counter() - begin, hidden_states)


def run_in_fresh_process(model: str, inputs: Inputs, cache_dir: str) -> Start:
    """The driver's own cache is empty too, as it is in a new container."""
    with tempfile.TemporaryDirectory() as driver_cache:
        os.environ.update(dict.fromkeys(DRIVER_CACHES, driver_cache))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(run_once, model, inputs, cache_dir).result()


def similarities(hidden_states: NDArray[Any], mask: NDArray[Any]) -> list[float]:
    """The cosine between the first text and each of the others."""
    embeddings = (hidden_states * mask[..., None]).sum(axis=1)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    return [float(cosine) for cosine in embeddings[1:] @ embeddings[0]]


def main() -> None:
    print(f"Fetching {REPOSITORY} (90 MB, once)", flush=True)
    model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    inputs = tokenize([QUERY, *SENTENCES])

    with tempfile.TemporaryDirectory() as cache_dir:
        print("Starting with an empty kernel cache, then again with a full one", flush=True)
        cold = run_in_fresh_process(model, inputs, cache_dir)
        warm = run_in_fresh_process(model, inputs, cache_dir)
        size = sum(file.stat().st_size for file in Path(cache_dir).rglob("*") if file.is_file())

    print(f"\n{QUERY}")
    scores = similarities(warm.hidden_states, inputs["attention_mask"])
    for score, sentence in sorted(zip(scores, SENTENCES, strict=True), reverse=True):
        print(f"  {score:5.2f}  {sentence}")

    expected = ort.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs)[0]
    error = np.linalg.norm(warm.hidden_states - expected) / np.linalg.norm(expected)
    same_bits = cold.hidden_states.tobytes() == warm.hidden_states.tobytes()
    print("\nTime to the first result, each in a new process with the driver's own cache empty")
    print(f"  cold  {cold.seconds:6.2f} s")
    print(f"  warm  {warm.seconds:6.2f} s, from a cache of {size / 1e6:.1f} MB")
    print(f"Cold and warm outputs are {'identical' if same_bits else 'DIFFERENT'}.")
    print(f"The relative error against ONNX Runtime's CPU provider is {error:.1e}.")
    if not (same_bits and error <= 1e-4):
        sys.exit("The result is wrong.")


if __name__ == "__main__":
    main()
