"""A tiny decoder in onnxruntime-genai's form, and its scores from the CPU provider."""

import functools

import numpy as np

from support.accuracy import relative_error
from support.sessions import cpu_session
from tools.benchmark import language_models
from tools.benchmark.cases import TINY_LLAMA, Case

SIZES = language_models.SIZES[TINY_LLAMA]
CACHES = SIZES.caches()
ROW_BYTES = len(CACHES) * SIZES.groups * SIZES.head_size * 2  # Of one token in all caches.


def write(folder):
    """Gives the path of the model, which is in f16. genai's config lies beside it."""
    case = Case(folder, TINY_LLAMA, precision="f16")
    language_models.export(case)
    return case.language_folder / "model.onnx"


def cache(rows, batch=1):
    return np.zeros((batch, SIZES.groups, rows, SIZES.head_size), np.float16)


def tokens(batch=1):
    return np.random.default_rng(batch).integers(3, SIZES.vocabulary, (batch, 64))


def feeds(tokens, start, end):
    mask = np.ones((len(tokens), end), np.int64)
    return {"input_ids": np.ascontiguousarray(tokens[:, start:end]), "attention_mask": mask}


def spans(prompt, end):
    return [(0, prompt), *((i, i + 1) for i in range(prompt, end))]


_reference = functools.cache(cpu_session)


def expected(path, tokens):
    """The scores and the caches after all of the tokens as one prompt."""
    empty = dict.fromkeys(CACHES.values(), cache(0, len(tokens)))
    scores, *caches = _reference(path).run(None, feeds(tokens, 0, tokens.shape[1]) | empty)
    return scores, dict(zip(CACHES.values(), caches, strict=True))


def check_scores(path, tokens, scores):
    assert relative_error(scores, expected(path, tokens)[0]) < 1e-2


def check_caches(path, tokens, caches):
    """Rows after those of the tokens are not looked at."""
    for name, rows in expected(path, tokens)[1].items():
        assert relative_error(caches[name][:, :, : tokens.shape[1]], rows) < 1e-2, name
