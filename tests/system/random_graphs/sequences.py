"""Steps along an axis of time: recurrent layers and Fourier transforms."""

import numpy as np

from system.random_graphs.extents import count, integers, is_fixed, shape_of, with_extent


def _as_sequence(draft, x):
    """With three axes. Observed: the CPU provider crashes on an empty one."""
    if x.rank < 2 or not x.shape.all():
        return None
    shape = shape_of(x.shape[0], x.shape[1:-1].prod(0), x.shape[-1])
    if x.rank == 3:
        return x
    extents = draft.node("Shape", x, end=1), integers(-1), draft.node("Shape", x, start=-1)
    return draft.move("Reshape", x, draft.node("Concat", *extents, axis=0), shape=shape)


def recurrent_layer(draft, x):
    if not is_fixed(x.shape[-1]) or count(x.shape[:-1]) * 64 > 10 * draft.most_elements:
        return None
    if (x := _as_sequence(draft, x)) is None:
        return None
    steps, batch, features = x.shape[0], x.shape[1], int(x.shape[2, 0])
    op, gates = draft.choose(("LSTM", 4), ("LSTM", 4), ("GRU", 3), ("RNN", 1))
    direction, sides = draft.choose(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    units = draft.choose(3, 8)

    def weights(*shape):
        """So small that errors do not grow from step to step."""
        return draft.array((sides, *shape)) / np.float32(shape[-1] ** 0.5)

    def sometimes(make):
        return make() if draft.chance(0.5) else ""

    def lengths():
        sizes = zip(steps, batch, strict=True)
        arrays = [draft.numbers.integers(1, most + 1, size, np.int32) for most, size in sizes]
        return draft.feed(shape_of(batch), arrays)

    state = shape_of(sides, batch, units)
    inputs = [weights(gates * units, features), weights(gates * units, units)]
    inputs += [sometimes(lambda: weights(2 * gates * units)), sometimes(lengths)]
    inputs += [sometimes(lambda: draft.input(state)) for _ in range(1 + (op == "LSTM"))]
    options = {"direction": direction, "hidden_size": units}
    if op == "GRU":
        options["linear_before_reset"] = draft.choose(0, 1)
    result = draft.apply(op, x, *inputs, shape=shape_of(steps, *state), size=1, **options)
    if draft.chance(0.5):
        draft.second_output(result, state)
    return result


def fourier_transform(draft, x):
    if x.rank > 4 or not x.shape.all() or 2 * count(x.shape) > draft.most_elements:
        return None
    axis = draft.random.randrange(x.rank)
    real = draft.node("Unsqueeze", x, integers(-1))
    length, given = x.shape[axis], ""
    if draft.chance(0.3):
        length = np.full_like(length, draft.choose(2, 5, 8))
        given = length[0]
    options = draft.choose({}, {"inverse": 1}, {"onesided": 1})
    shape = with_extent(x.shape, axis, length // 2 + 1 if "onesided" in options else length)
    size = x.size * float(length.max()) ** (0 if "inverse" in options else 0.5)
    return draft.apply(
        "DFT", real, given, np.int64(axis), shape=shape_of(*shape, 2), size=size, **options
    )


def short_time_transform(draft, x):
    if x.rank != 2 or not x.shape.all() or 4 * count(x.shape) > draft.most_elements:
        return None
    length = draft.random.randint(1, min(int(x.shape[1].min()), 40))
    step = draft.random.randint(1 + length // 3, length + 1)
    window = draft.node(
        draft.choose("HannWindow", "HammingWindow", "BlackmanWindow"), np.int64(length)
    )
    shape = shape_of(x.shape[0], (x.shape[1] - length) // step + 1, length // 2 + 1, 2)
    real = draft.node("Unsqueeze", x, integers(-1))
    return draft.apply("STFT", real, np.int64(step), window, shape=shape, size=x.size * length**0.5)


def stateful_layer(draft, x):
    if not is_fixed(x.shape[-1]) or (x := _as_sequence(draft, x)) is None:
        return None
    batch, width = x.shape[0], int(x.shape[2, 0])
    if draft.chance(0.5):
        taps, turned = draft.choose(2, 4), draft.transpose(x, (0, 2, 1))
        state = shape_of(batch, width, taps - 1)
        op, inputs = "CausalConvWithState", [turned, draft.array((width, 1, taps)), ""]
        options = {"shape": turned.shape, "size": x.size * 2, "activation": "silu"}
    else:
        heads = 2 - width % 2
        state = shape_of(batch, heads, width // heads, width // heads)
        keys = draft.node("Mul", draft.node("Tanh", x), np.float32(width**-0.5))
        decay = draft.node("Neg", draft.node("Softplus", x))
        rates = draft.node("Sigmoid", draft.input(shape_of(*x.shape[:2], heads)))
        op, inputs = "LinearAttention", [x, keys, x]
        options = {"size": x.size**2, "q_num_heads": heads, "kv_num_heads": heads}
    inputs.append(draft.input(state))
    if op == "LinearAttention":
        inputs += [decay, rates]
    first = len(draft.builder.nodes)
    result = draft.apply(op, *inputs, domain="com.microsoft", **options)
    draft.builder.nodes[first].output.append(f"{result.name}_state")
    draft.builder.output(f"{result.name}_state")
    return result


STEPS = {recurrent_layer: 2, fourier_transform: 1, short_time_transform: 2, stateful_layer: 0.7}
