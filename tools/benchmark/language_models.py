"""Llama's architecture with random weights, as onnxruntime-genai's builder writes it.

The form is that of `-p fp16` or `-p int4` for a GPU, with `prune_lm_head=true`: like llama.cpp, it
scores only the last token of a prompt.
"""

import json
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import onnx
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

from .cases import LLAMA_1B, SMOLLM2, TINY_LLAMA, Array, Case, Record

BLOCK = 32  # Of int4 weights that share a scale.
ROPE_BASE = 100_000.0
EPSILON = 1e-5


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    hidden: int
    heads: int
    groups: int
    vocabulary: int
    prompt: int = 512
    depths: tuple[int, ...] = (128, 1000)  # The tokens after which decoding is timed,
    steps: int = 64  # and for how many more.
    room: int = 2048

    @property
    def head_size(self) -> int:
        return self.width // self.heads

    @property
    def cache_shape(self) -> tuple[int, ...]:
        return (1, self.groups, self.room, self.head_size)

    def caches(self) -> dict[str, str]:
        """The input for each output."""
        parts = [f"{layer}.{kind}" for kind in ("key", "value") for layer in range(self.layers)]
        return {f"present.{part}": f"past_key_values.{part}" for part in parts}

    def tokens(self) -> Array:
        return np.random.default_rng(0).integers(3, self.vocabulary, (1, self.room))

    def checked_lengths(self) -> list[int]:
        return [self.prompt, *(depth + self.steps for depth in self.depths)]


SIZES = {
    SMOLLM2: Sizes(30, 576, 1536, 9, 3, 49152),
    LLAMA_1B: Sizes(16, 2048, 8192, 32, 8, 128256),
    TINY_LLAMA: Sizes(2, 64, 128, 2, 1, 256, prompt=12, depths=(5, 20), steps=4, room=256),
}


class RandomWeights:
    """Cuts them from one pool, since drawing a billion numbers takes longer than all the timing."""

    _POOL = 1_000_003  # A prime, so that no two rows are alike.

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._normal = self._random.standard_normal(self._POOL, np.float32)
        self._bytes = self._random.integers(0, 256, self._POOL, np.uint8)

    def _cut(self, pool: Array, shape: tuple[int, ...]) -> Array:
        return np.resize(np.roll(pool, self._random.integers(self._POOL)), shape)

    def halves(self, shape: tuple[int, ...], deviation: float, mean: float = 0) -> Array:
        return self._cut((self._normal * deviation + mean).astype(np.float16), shape)

    def blocks(self, outputs: int, inputs: int) -> tuple[Array, Array]:
        """The codes and the scales of a matrix that keeps the size of what it multiplies."""
        shape = (outputs, inputs // BLOCK)
        return self._cut(self._bytes, (*shape, BLOCK // 2)), self.halves(shape, inputs**-0.5 / 4.6)


class _Writer:
    """With `exact` it writes the reference, which computes in f32 from the same file."""

    def __init__(self, case: Case, data: BinaryIO, stored: dict[str, TensorProto], exact: bool):
        self.sizes = SIZES[case.model]
        self.is_int4 = case.precision == "int4"
        self.data, self.stored, self.exact = data, stored, exact
        self.random = RandomWeights()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, op: str, *inputs: str, outputs: list[str] | None = None, **more: object) -> str:
        outputs = outputs or [f"{op}_{len(self.nodes)}"]
        domain, _, op = op.rpartition(".")
        node = helper.make_node(op, inputs, outputs, f"{op}_{len(self.nodes)}", domain=domain)
        node.attribute.extend(helper.make_attribute(key, value) for key, value in more.items())
        self.nodes.append(node)
        return outputs[0]

    def integers(self, values: int | list[int]) -> str:
        name = f"integers_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def store(self, name: str, array: Array) -> None:
        self.data.write(bytes(-self.data.tell() % 4096))
        place = {"location": "model.onnx.data", "offset": self.data.tell(), "length": array.nbytes}
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.data.write(array.data)
        self.stored[name] = tensor

    def read(self, name: str) -> str:
        widens = self.exact and self.stored[name].data_type == TensorProto.FLOAT16
        return self.node("Cast", name, to=TensorProto.FLOAT) if widens else name

    def matrix(self, name: str, inputs: int, outputs: int) -> list[str]:
        if name not in self.stored and self.is_int4:
            codes, scales = self.random.blocks(outputs, inputs)
            self.store(name, codes)
            self.store(f"{name}.scales", scales)
        elif name not in self.stored:
            self.store(name, self.random.halves((inputs, outputs), inputs**-0.5))
        return [name, self.read(f"{name}.scales")] if self.is_int4 else [self.read(name)]

    def project(self, x: str, name: str, inputs: int, outputs: int) -> str:
        weights = self.matrix(name, inputs, outputs)
        if not self.is_int4:
            return self.node("MatMul", x, *weights)
        op = "com.microsoft.MatMulNBits"
        return self.node(op, x, *weights, K=inputs, N=outputs, bits=4, block_size=BLOCK)

    def gain(self, name: str) -> str:
        if name not in self.stored:
            self.store(name, self.random.halves((self.sizes.width,), 0.1, mean=1))
        return self.read(name)

    def embed(self) -> str:
        width, vocabulary = self.sizes.width, self.sizes.vocabulary
        table, *scales = self.matrix("head", width, vocabulary)
        if not self.is_int4:
            return self.node("Gather", self.node("Transpose", table, perm=[1, 0]), "input_ids")
        rows = self.node("Reshape", table, self.integers([vocabulary, width // 2]))
        op = "com.microsoft.GatherBlockQuantized"
        return self.node(op, rows, "input_ids", *scales, bits=4, block_size=BLOCK, quantize_axis=1)

    def add_and_normalize(self, stream: str, change: str, name: str) -> tuple[str, str]:
        outputs = [f"{name}.output", "", "", f"{name}.sum"]
        op = "com.microsoft.SkipSimplifiedLayerNormalization"
        self.node(op, stream, change, self.gain(name), outputs=outputs, epsilon=EPSILON)
        return outputs[3], outputs[0]

    def attention_inputs(self) -> list[str]:
        """Those that all layers share: the lengths, and the rotary tables."""
        size, one = self.sizes.head_size, self.integers([1])
        angles = np.outer(np.arange(self.sizes.room), ROPE_BASE ** (-np.arange(0, size, 2) / size))
        if "cosines" not in self.stored:
            self.store("cosines", np.cos(angles).astype(np.float16))
            self.store("sines", np.sin(angles).astype(np.float16))
        last = self.node("Sub", self.node("ReduceSum", "attention_mask", one, keepdims=0), one)
        total = self.node("Gather", self.node("Shape", "attention_mask"), self.integers(1))
        lengths = [self.node("Cast", value, to=TensorProto.INT32) for value in (last, total)]
        return [*lengths, self.read("cosines"), self.read("sines")]

    def layer(self, index: int, stream: str, x: str, shared: list[str]) -> tuple[str, str]:
        s = self.sizes
        mixed = self.node(
            "com.microsoft.GroupQueryAttention",
            self.project(x, f"{index}.qkv", s.width, (s.heads + 2 * s.groups) * s.head_size),
            *("", "", f"past_key_values.{index}.key", f"past_key_values.{index}.value", *shared),
            outputs=[f"{index}.mixed", f"present.{index}.key", f"present.{index}.value"],
            num_heads=s.heads,
            kv_num_heads=s.groups,
            do_rotary=1,
        )
        change = self.project(mixed, f"{index}.out", s.width, s.width)
        stream, x = self.add_and_normalize(stream, change, f"{index}.norm")
        gate, up = (self.project(x, f"{index}.{n}", s.width, s.hidden) for n in ("gate", "up"))
        hidden = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), up)
        change = self.project(hidden, f"{index}.down", s.hidden, s.width)
        return self.add_and_normalize(stream, change, f"{index}.next_norm")

    def model(self) -> onnx.ModelProto:
        s, shared, stream = self.sizes, self.attention_inputs(), self.embed()
        x = self.node("SimplifiedLayerNormalization", stream, self.gain("norm"), epsilon=EPSILON)
        for index in range(s.layers):
            stream, x = self.layer(index, stream, x, shared)
        if self.exact:
            x = self.node("Gather", x, self.integers([n - 1 for n in s.checked_lengths()]), axis=1)
        else:
            x = self.node("Gather", x, self.integers(-1), axis=1)
            x = self.node("Unsqueeze", x, self.integers([1]))
        self.project(x, "head", s.width, s.vocabulary)
        self.nodes[-1].output[0] = "logits"

        real, port = (
            TensorProto.FLOAT if self.exact else TensorProto.FLOAT16,
            helper.make_tensor_value_info,
        )
        inputs = [
            port("input_ids", TensorProto.INT64, ["batch", "tokens"]),
            port("attention_mask", TensorProto.INT64, ["batch", "total"]),
        ]
        outputs = [port("logits", real, ["batch", None if self.exact else 1, s.vocabulary])]
        for present, past in s.caches().items():
            inputs.append(port(past, real, ["batch", s.groups, "past", s.head_size]))
            outputs.append(port(present, real, ["batch", s.groups, "rows", s.head_size]))
        constants = [*self.constants, *self.stored.values()]
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _genai_config(s: Sizes) -> Record:
    decoder = {
        "filename": "model.onnx",
        "head_size": s.head_size,
        "hidden_size": s.width,
        "num_attention_heads": s.heads,
        "num_hidden_layers": s.layers,
        "num_key_value_heads": s.groups,
    }
    model = {"type": "llama", "context_length": s.room, "vocab_size": s.vocabulary}
    model |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2, "decoder": decoder}
    return {"model": model, "search": {"max_length": s.room, "past_present_share_buffer": True}}


def export(case: Case) -> Record:
    """Writes the model, and the CPU's scores after each of the checked lengths."""
    sizes, folder = SIZES[case.model], case.language_folder
    folder.mkdir(parents=True, exist_ok=True)
    stored: dict[str, TensorProto] = {}
    with (folder / "model.onnx.data").open("wb") as data:
        for name, exact in {"model.onnx": False, "exact.onnx": True}.items():
            model = _Writer(case, data, stored, exact).model()
            (folder / name).write_bytes(model.SerializeToString())
    (folder / "genai_config.json").write_text(json.dumps(_genai_config(sizes)))

    tokens = sizes.tokens()[:, : max(sizes.checked_lengths())]
    empty = np.zeros((1, sizes.groups, 0, sizes.head_size), np.float32)
    feeds = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
    session = ort.InferenceSession(folder / "exact.onnx", providers=["CPUExecutionProvider"])
    (scores,) = session.run(["logits"], feeds | dict.fromkeys(sizes.caches().values(), empty))
    np.save(case.reference, scores[0])
    return {}
