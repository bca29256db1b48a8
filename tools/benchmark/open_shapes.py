"""The sizes at which models with open extents are timed, and inputs of those sizes."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from .cases import DECODER, Array

Sizes = tuple[int, ...]  # Batch and length; for the decoder, batch, past and new tokens.
Declared = Mapping[str, Sequence[int]]

_LONGEST = 512
# A new token's scores take about as many bytes as the keys and values of this many past ones.
_NEW_TOKEN_COST = 4


def _within(model: str, cost: int) -> list[Sizes]:
    batches = range(1, cost + 1)
    if model != DECODER:
        return [(b, n) for b in batches for n in range(1, min(cost // b, _LONGEST) + 1)]
    return [
        (batch, past, new)
        for batch in batches
        for new in range(1, cost // batch // _NEW_TOKEN_COST + 1)
        for past in range(cost // batch - _NEW_TOKEN_COST * new + 1)
    ]


def smallest(model: str, count: int) -> list[Sizes]:
    """Distinct sizes in random order. Small ones leave the least device time to hide behind."""
    candidates = (_within(model, int(1.05**power)) for power in itertools.count())
    sizes = next(found for found in candidates if len(found) >= count)
    return [sizes[index] for index in np.random.default_rng(0).permutation(len(sizes))[:count]]


def largest(model: str, sizes: Sequence[Sizes]) -> list[Sizes]:
    """Those at which some tensor is at its largest, so that after them no memory has to grow."""
    table = np.array(sizes)
    batch, new, total = table[:, 0], table[:, -1], table[:, 1:].sum(axis=1)
    needs = [batch, total, batch * new, batch * total, batch * new * total]
    if model == DECODER:
        needs.append(batch * table[:, 1])
    return list(dict.fromkeys(sizes[int(need.argmax())] for need in needs))


def inputs(declared: Declared, sizes: Sizes) -> dict[str, Array]:
    """For an encoder or a decoder, whose inputs are known by their usual names."""
    batch, past, new = sizes if len(sizes) == 3 else (sizes[0], 0, sizes[1])
    random = np.random.default_rng(sizes)
    known: dict[str, Array] = {
        "input_ids": random.integers(1000, 30000, (batch, new)),
        "token_type_ids": random.integers(0, 2, (batch, new)),
        "attention_mask": np.ones((batch, past + new), np.int64),
        "position_ids": np.tile(np.arange(past, past + new), (batch, 1)),
    }
    pasts = {name: shape for name, shape in declared.items() if name not in known}
    if pasts:
        _, heads, _, head_size = next(iter(pasts.values()))
        block = random.standard_normal((batch, heads, past, head_size), np.float32)
        known |= dict.fromkeys(pasts, block)
    return {name: known[name] for name in declared}
