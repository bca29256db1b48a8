"""Turns seeds into a model. A seed gives the same graph alone as it does among others."""

import dataclasses

import onnx

from random_graphs import arithmetic, movement
from random_graphs.draft import Draft, count
from support.builder import Builder

STEPS = movement.STEPS | arithmetic.STEPS


@dataclasses.dataclass
class Sample:
    model: onnx.ModelProto
    feeds: tuple  # Two sets of inputs.
    seeds: list  # The seed that each output belongs to.


def _write_graph(builder, seed, scale):
    draft = Draft(builder, seed, scale)
    first_node = len(builder.nodes)
    last = draft.input(draft.shape(draft.choose(1, 2, 2, 3, 3, 4, 4, 4)))
    remaining = draft.random.randint(3, 9)
    while remaining > 0:
        # Going back to an earlier value gives it several readers, and a longer life.
        x = last if draft.chance(0.75) else draft.choose(*draft.values)
        if 1 <= x.rank <= 5 and count(x.shape) <= draft.most_elements:
            step = draft.random.choices(list(STEPS), list(STEPS.values()))[0]
            if (result := step(draft, x)) is not None:
                last, remaining = result, remaining - 1

    nodes = builder.nodes[first_node:]
    read = {name for node in nodes for name in node.input}
    computed = {name for node in nodes for name in node.output}
    for value in draft.values:
        is_wanted = draft.chance(0.05 if value.name in read else 0.9)
        if value.name in computed and (is_wanted or value is last):
            builder.output(value.name)
    return draft.feeds


def generate(seeds, scale="small"):
    builder = Builder(opset=20)
    feeds = ({}, {})
    owners = []
    for seed in seeds:
        for merged, added in zip(feeds, _write_graph(builder, seed, scale), strict=True):
            merged.update(added)
        owners += [seed] * (len(builder.outputs) - len(owners))
    return Sample(builder.model(), feeds, owners)
