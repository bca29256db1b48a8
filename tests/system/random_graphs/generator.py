"""Turns seeds into a model. A seed gives the same graph alone as it does among others."""

import dataclasses

import onnx
from onnx import TensorProto, helper

from support.builder import Builder
from system.random_graphs import arithmetic, movement, ranges
from system.random_graphs.draft import Draft, count

STEPS = movement.STEPS | arithmetic.STEPS | ranges.STEPS


@dataclasses.dataclass
class Sample:
    model: onnx.ModelProto
    feeds: tuple  # Two sets of inputs.
    seeds: list  # The seed that each output belongs to.
    on_cpu: list  # The nodes that the plugin is meant to leave to the host.
    stale_shapes: list  # Declarations of inner values that hold for the first set of inputs only.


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
    return draft


def _stale_shapes(draft, outputs):
    """As a model has them whose inputs were opened by hand after its shapes were inferred."""
    computed = {name for node in draft.builder.nodes for name in node.output} - outputs
    return [
        helper.make_tensor_value_info(value.name, TensorProto.FLOAT, value.shape[:, 0].tolist())
        for value in draft.values
        if value.name in computed and draft.is_dynamic
    ]


def generate(seeds, scale="small"):
    builder = Builder(opset=20)
    feeds = ({}, {})
    owners, on_cpu, stale = [], [], []
    for seed in seeds:
        draft = _write_graph(builder, seed, scale)
        on_cpu += draft.on_cpu
        if draft.chance(0.5):
            stale += _stale_shapes(draft, {output.name for output in builder.outputs})
        for merged, added in zip(feeds, draft.feeds, strict=True):
            merged.update(added)
        owners += [seed] * (len(builder.outputs) - len(owners))
    return Sample(builder.model(), feeds, owners, on_cpu, stale)
