"""Extents that change from run to run.

Each graph has RUNS sets of inputs. So an extent is an array, with its size in each, and a shape is
an array of such arrays. An extent whose sizes differ is open.
"""

import numpy as np

RUNS = 6


def shape_of(*extents):
    """Takes extents and plain numbers."""
    shape = np.empty((len(extents), RUNS), np.int64)
    for axis, extent in enumerate(extents):
        shape[axis] = extent
    return shape


def with_extent(shape, axis, extent):
    return shape_of(*shape[:axis], extent, *shape[axis + 1 :])


def is_fixed(extent):
    return extent.min() == extent.max()


def count(shape):
    """The most elements in any run. A 0 counts as 1, since a sum over it brings the rest back."""
    return int(np.maximum(shape, 1).prod(axis=0).max())


def is_mostly_empty(shape):
    return np.count_nonzero(shape.prod(axis=0)) < RUNS - 2


def least(extent):
    """Its smallest size other than 0."""
    return int(extent[extent > 0].min(initial=max(extent.max(), 1)))


def integers(*values):
    return np.array(values, np.int64)


def _switch(random, before, after):
    turn = random.randint(1, RUNS - 2)
    return [*before[:turn], *after[turn:]]


def _any_of(random, sizes):
    """A size often stays for a run, since a change that calls for a new plan hides all others."""
    history = [random.choice(sizes)]
    while len(history) < RUNS:
        history.append(history[-1] if random.random() < 0.25 else random.choice(sizes))
    return history


def _wandering(random, sizes, _others):
    return _any_of(random, [size for size in sizes if size > 1 or random.random() < 0.3])


def _aligned_then_odd(random, sizes, _others):
    step = random.choice((4, 8))
    aligned = _any_of(random, [size for size in sizes if size % step == 0])
    odd = [size + random.choice((-1, 1, 3)) for size in aligned]
    return _switch(random, *((aligned, odd) if random.random() < 0.8 else (odd, aligned)))


def _growing_then_small(random, sizes, _others):
    drawn = sorted(random.choices([size for size in sizes if size > 1], k=RUNS))
    return [drawn[0], *drawn[3:], *drawn[1:3]]


def _one_for_a_while(random, sizes, _others):
    parts = [[1] * RUNS, _any_of(random, [size for size in sizes if size > 1])]
    return _switch(random, *(parts if random.random() < 0.7 else reversed(parts)))


def _equal_for_a_while(random, sizes, others):
    other = random.choice(others) if others else _any_of(random, sizes)
    parts = [other, [random.choice([s for s in sizes if s not in (1, taken)]) for taken in other]]
    return _switch(random, *(parts if random.random() < 0.7 else reversed(parts)))


HISTORIES = {
    _wandering: 2,
    _aligned_then_odd: 3,
    _growing_then_small: 2,
    _one_for_a_while: 2,
    _equal_for_a_while: 4,
}


def open_extent(random, sizes, others):
    """Sizes in an order that would mislead a plan made for the first ones.

    `others` are extents of the same graph, which this one may equal for some runs.
    """
    history = random.choices(list(HISTORIES), list(HISTORIES.values()))[0]
    return integers(*history(random, sizes, others))
