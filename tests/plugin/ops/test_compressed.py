"""Operators on weights of a few bits, against ONNX Runtime's CPU provider."""

import numpy as np
import onnx
import pytest

from plugin.ops.single_node import Node, assert_same, integers, reals
from support import models
from support.accuracy import relative_error
from support.sessions import cpu_session, plugin_session


def codes(*shape):
    return integers(0, 256, *shape, dtype=np.uint8)


def n_bits(rows, k, n, bits, block, zeros=None, bias=False, dtype=np.float32):
    blocks = -(-k // block)
    points = {
        None: None,
        "packed": codes(n, -(-blocks * bits // 8)),
        "real": reals(n, blocks, dtype=dtype) + dtype(7),
    }[zeros]
    inputs = [reals(*rows, k, dtype=dtype), codes(n, blocks, block * bits // 8)]
    inputs += [reals(n, blocks, dtype=dtype), points]
    inputs += [None, reals(n, dtype=dtype)] if bias else []
    return Node("com.microsoft.MatMulNBits", *inputs, K=k, N=n, bits=bits, block_size=block)


def bnb4(kind):
    inputs = reals(2, 3, 64), codes(7 * 32), reals(7 * 2)
    return Node("com.microsoft.MatMulBnb4", *inputs, K=64, N=7, block_size=32, quant_type=kind)


def gather(bits, has_zeros, shape=(9,)):
    inputs = [codes(*shape, 48 * bits // 8), np.array([[0, -1, 8], [3, 3, -9]]), reals(*shape, 3)]
    inputs += [codes(*shape, -(-3 * bits // 8))] if has_zeros else []
    attributes = {"bits": bits, "block_size": 16, "quantize_axis": len(shape)}
    return Node("com.microsoft.GatherBlockQuantized", *inputs, **attributes)


CASES = {
    **{f"blocks of {size}": n_bits([3], 300, 5, 4, size) for size in (16, 32, 64, 128, 256)},
    "one row": n_bits([1, 1], 75, 6, 4, 16, "packed"),
    "a batch with a bias": n_bits([2, 5], 75, 6, 4, 16, "packed", bias=True),
    "no rows": n_bits([0], 32, 4, 4, 16),
    "real zero points": n_bits([3], 64, 6, 4, 32, "real"),
    "eight bits": n_bits([3], 100, 6, 8, 32, "packed"),
    "two bits": n_bits([3], 100, 6, 2, 16),
    "halves": n_bits([3], 64, 6, 4, 32, "packed", dtype=np.float16),
    "fp4": bnb4(0),
    "nf4": bnb4(1),
    "rows of four bits": gather(4, False),
    "rows with zero points": gather(4, True, (9, 2)),
    "rows of eight bits": gather(8, True),
}


@pytest.mark.parametrize("name", CASES)
def test_gives_what_the_cpu_provider_does(name):
    assert_same(CASES[name].on_plugin(), CASES[name].on_cpu())


def test_a_gathered_row_that_does_not_exist_is_zeros():
    node = gather(4, False)
    node.feeds["x1"] = np.array([[0, 9, 1], [-10, 2**40, 2]])
    (rows,) = node.on_plugin()
    assert rows.any(axis=-1).tolist() == [[True, False, True], [False, False, True]]


@pytest.mark.download
@pytest.mark.parametrize("precision, bound", [("f32", 1e-4), ("f16", 1e-2)])
def test_minilm_in_four_bits_stays_compressed(tmp_path, precision, bound):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    import onnxruntime_ep_embercl as embercl

    quantizer = MatMulNBitsQuantizer(onnx.load(models.path("minilm")), block_size=32)
    quantizer.process()
    path = tmp_path / "q4.onnx"
    onnx.save(quantizer.model.model, path)
    assert sum(node.op_type == "MatMulNBits" for node in quantizer.model.model.graph.node) == 36

    inputs = models.tokens(2, 19)
    (expected,) = cpu_session(path).run(None, inputs)
    (actual,) = plugin_session(path, precision=precision).run(None, inputs)
    assert relative_error(actual, expected) < bound
    model = embercl.Core({"precision": precision}).compile_model(path)
    assert relative_error(model(inputs)[0], expected) < bound
    assert model.report()["weight_bytes"] < 1.02 * path.stat().st_size
