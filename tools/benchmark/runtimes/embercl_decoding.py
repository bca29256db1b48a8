"""EmberCL decoding through each of its hosts. Runs in a worker."""

import importlib
import statistics
import time
from collections.abc import Callable

import numpy as np
import onnxruntime as ort

import onnxruntime_ep_embercl as embercl

from ..cases import Array, Case, Record, relative_error
from ..language_models import SIZES, Sizes

# Takes the tokens from one position up to another, and gives the scores of the next on the host.
Step = Callable[[int, int], Array]
Config = dict[str, str]

_REPEATS = 5


def _feeder(sizes: Sizes) -> Callable[[int, int], dict[str, Array]]:
    tokens, ones = sizes.tokens(), np.ones((1, sizes.room), np.int64)
    return lambda start, end: {"input_ids": tokens[:, start:end], "attention_mask": ones[:, :end]}


def _onnxruntime(case: Case, sizes: Sizes, config: Config) -> Step:
    name = embercl.get_resident_ep_name()
    ort.register_execution_provider_library(embercl.get_ep_name(), embercl.get_library_path())
    settings = ort.SessionOptions()
    settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    path = case.language_folder / "model.onnx"
    session = ort.InferenceSession(path, settings, providers=[(name, config)], enable_fallback=0)
    device = next(device for device in ort.get_ep_devices() if device.ep_name == name)
    vendor = device.memory_info(ort.OrtDeviceMemoryType.DEFAULT).device_vendor_id

    binding, feeds = session.io_binding(), _feeder(sizes)
    zeros = np.zeros(sizes.cache_shape, np.float16)
    for present, past in sizes.caches().items():
        cache = ort.OrtValue.ortvalue_from_numpy(zeros, "gpu", 0, vendor)
        binding.bind_ortvalue_input(past, cache)
        binding.bind_ortvalue_output(present, cache)
    scores = np.empty((1, 1, sizes.vocabulary), np.float16)
    binding.bind_ortvalue_output("logits", ort.OrtValue.ortvalue_from_numpy(scores))

    def step(start: int, end: int) -> Array:
        for port, array in feeds(start, end).items():
            binding.bind_cpu_input(port, array)
        session.run_with_iobinding(binding)
        return scores

    return step


def _own(case: Case, sizes: Sizes, config: Config) -> Step:
    model = embercl.Core(config).compile_model(case.language_folder / "model.onnx")
    request, feeds = model.create_infer_request(), _feeder(sizes)
    for present, past in sizes.caches().items():
        request.keep(present, past, np.zeros(sizes.cache_shape, np.float16))

    def step(start: int, end: int) -> Array:
        scores: Array = request.infer(feeds(start, end))[0]
        return scores

    return step


def _genai(case: Case, sizes: Sizes, config: Config) -> Step:
    genai, name = importlib.import_module("onnxruntime_genai"), embercl.get_ep_name()
    genai.register_execution_provider_library(name, embercl.get_library_path())
    settings = genai.Config(str(case.language_folder))
    settings.append_provider(name)
    for key, value in config.items():
        settings.set_provider_option(name, key, value)
    model = genai.Model(settings)
    generator = genai.Generator(model, genai.GeneratorParams(model))
    tokens, length = sizes.tokens()[0].astype(np.int32), 0

    def step(start: int, end: int) -> Array:
        nonlocal length
        if start != length:
            generator.rewind_to(start)
        generator.append_tokens(tokens[start:end])
        length = end
        scores: Array = generator.get_logits()
        return scores

    return step


_HOSTS = {"onnxruntime": _onnxruntime, "own": _own, "genai": _genai}


def _best_token(scores: Array) -> int:
    """NumPy compares halves one by one. Positive floats are in the order of their bits."""
    best = int(scores.view(f"i{scores.itemsize}").argmax())
    return best if scores.flat[best] > 0 else int(scores.argmax())


def _time(step: Step, spans: list[tuple[int, int]], expected: Array) -> Record:
    """The tokens are fixed, so that the reference holds, but each choice is made and paid for."""
    times = []
    for _ in range(1 + _REPEATS):
        began = time.perf_counter()
        for span in spans:
            scores = step(*span)
            _best_token(scores)
        times.append((time.perf_counter() - began) / len(spans))
    error = relative_error(scores.ravel(), expected)
    return {"milliseconds": 1000 * statistics.median(times[1:]), "error": error}


def start(case: Case, host: str, cache_dir: str, cache_mode: str) -> Record:
    """The time from loading the plugin to the prompt's token. Later tokens then follow."""
    sizes, began = SIZES[case.model], time.perf_counter()
    step = _HOSTS[host](case, sizes, {"cache_dir": cache_dir, "cache_mode": cache_mode})
    scores = step(0, sizes.prompt)
    _best_token(scores)
    milliseconds = 1000 * (time.perf_counter() - began)
    error = relative_error(scores.ravel(), np.load(case.reference)[0])
    # A start that may not build also runs lengths that the one before it did not.
    for position in range(
        sizes.prompt, sizes.room if cache_mode == "require" else sizes.prompt + 1, 7
    ):
        step(position, position + 1)
    return {"milliseconds": milliseconds, "error": error}


def measure(case: Case, host: str, vendor_paths: str) -> Record:
    """A record for the prompt, then one for a token at each depth."""
    sizes = SIZES[case.model]
    # Without a cache, whose writing in the background would spoil the times.
    step = _HOSTS[host](case, sizes, {"cache_dir": "", "vendor_paths": vendor_paths})
    after_prompt, *after_steps = np.load(case.reference)
    records = [_time(step, [(0, sizes.prompt)], after_prompt)]
    weight_bytes = (case.language_folder / "model.onnx.data").stat().st_size
    row_bytes = len(sizes.caches()) * sizes.groups * sizes.head_size * 2
    for depth, expected in zip(sizes.depths, after_steps, strict=True):
        step(0, depth)
        record = _time(step, [(i, i + 1) for i in range(depth, depth + sizes.steps)], expected)
        read = weight_bytes + row_bytes * (depth + sizes.steps // 2)
        records.append({**record, "gigabytes_a_second": read / record["milliseconds"] / 1e6})
    return {"tasks": records}
