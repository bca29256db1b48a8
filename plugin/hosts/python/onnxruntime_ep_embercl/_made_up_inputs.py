"""Inputs for an ONNX Runtime session, in a few sizes of which a model is likely to take one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]
Ranges = Mapping[str, Sequence[Sequence[int]]]  # By input name, [least, most] for each axis.
Shapes = dict[str, list[int]]

# A token, a small image, a usual one, and recordings.
_LIKELY_EXTENTS = (1, 32, 224, 1024, 16000)
_MOST_ELEMENTS = 1 << 22
_ANY = (0, 2**31 - 1)
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "str"}


def _array(port: Any, shape: list[int], least_float: float) -> NDArray[Any]:
    """Floats reach up to 1. Integers are 1, which suits token ids and masks."""
    name = port.type.removeprefix("tensor(").removesuffix(")")
    try:
        dtype = np.dtype(_NUMPY_NAMES.get(name, name))
    except TypeError:
        raise ValueError(
            f'cannot generate the input "{port.name}", whose type is {port.type}'
        ) from None
    if dtype.kind == "f":
        return np.asarray(np.random.default_rng(0).uniform(least_float, 1, shape), dtype)
    return np.ones(shape, dtype)


def _guess_shapes(ports: Sequence[Any], ranges: Ranges) -> Iterator[Shapes]:
    named = {
        extent: bounds
        for port in ports
        for extent, bounds in zip(port.shape, ranges.get(port.name, ()), strict=False)
        if isinstance(extent, str)
    }
    names = [extent for port in ports for extent in port.shape if isinstance(extent, str)]
    inner = {extent for port in ports for extent in port.shape[1:] if isinstance(extent, str)}

    def shape(port: Any, batch: int, other: int, empty: str) -> list[int]:
        declared = port.shape
        bounds = ranges.get(port.name, [named.get(extent, _ANY) for extent in declared])
        if len(bounds) != len(declared):  # The host judges the rank.
            declared = [None] * len(bounds)
        extents = []
        for axis, (extent, (least, most)) in enumerate(zip(declared, bounds, strict=True)):
            wish = batch if axis == 0 and extent not in inner else other
            wish = extent if isinstance(extent, int) else 0 if extent == empty else wish
            extents.append(min(max(wish, least), most))
        return extents

    wishes = [(1, extent, "") for extent in _LIKELY_EXTENTS]
    # A decoder's mask is as long as its past and its tokens together, which an empty past meets.
    wishes += [(1, 1, name) for name in dict.fromkeys(names) if name in inner]
    wishes += [(extent, extent, "") for extent in _LIKELY_EXTENTS]
    for wish in wishes:
        yield {port.name: shape(port, *wish) for port in ports}


def guess_inputs(
    ports: Sequence[Any], ranges: Ranges, given: Inputs, least_float: float = -1
) -> Iterator[Inputs]:
    """At least one set, the cheapest first. Each holds the given inputs."""
    tried: list[Shapes] = []
    for shapes in _guess_shapes(ports, ranges):
        largest = max(map(math.prod, shapes.values()), default=0)
        if shapes in tried or (tried and largest > _MOST_ELEMENTS):
            continue
        tried.append(shapes)
        missing = [port for port in ports if port.name not in given]
        yield given | {port.name: _array(port, shapes[port.name], least_float) for port in missing}
