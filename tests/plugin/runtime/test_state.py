"""Outputs that a request keeps on the device as its next inputs."""

import numpy as np
import pytest
from onnx import TensorProto

import onnxruntime_ep_embercl as package
from support import decoders
from support.builder import Builder
from support.layer import events
from support.sessions import run_python


def request_for(model, **config):
    source = model.SerializeToString() if hasattr(model, "graph") else model
    return package.Core(config).compile_model(source).create_infer_request()


def keep_caches(request, rows, batch=1):
    for present, past in decoders.CACHES.items():
        request.keep(present, past, decoders.cache(rows, batch))


def running_sum():
    """sum = before + table[index], and twice = 2 * sum."""
    net = Builder()
    index = net.input("index", [], TensorProto.INT64)
    added = net.node("Gather", np.float32([1, 10, 100]), index)
    net.output(net.node("Add", net.input("before", ["rows", 2]), added, name="sum"), ["rows", 2])
    net.output(net.node("Add", "sum", "sum", name="twice"))
    return net.model()


START = np.float32([[1, 2], [3, 4], [5, 6]])


@pytest.fixture
def summing():
    request = request_for(running_sum())
    request.keep("sum", "before", START)
    return request


def test_an_output_is_the_next_input_until_it_is_reset_or_kept_again(summing):
    assert np.array_equal(summing.read_state()["before"], START)
    summing.infer({"index": 0})
    outputs = summing.infer({"index": 2})
    assert outputs["sum"] is None
    assert np.array_equal(outputs["twice"], 2 * (START + 101))
    assert np.array_equal(summing.read_state()["before"], START + 101)

    summing.reset_state()
    assert np.array_equal(summing.infer({"index": 1})["twice"], 2 * (START + 10))
    summing.keep("sum", "before", [[7, 8]])
    assert summing.infer({"index": 0})["twice"].tolist() == [[16, 18]]


def test_rows_are_reordered_repeated_and_dropped(summing):
    summing.reorder_state([2, 0, 0, 1])
    summing.infer({"index": 0})
    summing.reorder_state(np.int32([3, 0]))
    assert np.array_equal(summing.infer({"index": 0})["twice"], 2 * (START[[1, 2]] + 2))
    summing.reorder_state([])
    assert summing.infer({"index": 0})["twice"].shape == (0, 2)


def test_a_failed_run_or_reordering_leaves_the_state(summing):
    summing.infer({"index": 1})
    with pytest.raises(package.Error, match="out of range"):
        summing.infer({"index": 3})
    for row in (3, -1):
        with pytest.raises(package.Error, match=f'"before" has no row {row}. It has 3'):
            summing.reorder_state([0, row])
    assert np.array_equal(summing.infer({"index": 0})["twice"], 2 * (START + 11))


def test_misuse_names_its_cause(summing):
    refusals = {
        "is kept from the last run": lambda: summing.infer({"index": 0, "before": START}),
        "in another pair": lambda: summing.keep("twice", "before", START),
        "its type is f32, and not i64": lambda: summing.keep("twice", "index", 0),
        r"must have shape \[rows, 2\]": lambda: summing.keep("sum", "before", [1]),
        "no output with index 5": lambda: summing.keep(5, "before", START),
    }
    for message, misuse in refusals.items():
        with pytest.raises(package.Error, match=message):
            misuse()
    summing.start_async({"index": 0})
    for misuse in (summing.reset_state, summing.read_state):
        with pytest.raises(package.Error, match="Wait for it"):
            misuse()
    assert np.array_equal(summing.wait()["twice"], 2 * (START + 1))


def test_an_output_whose_shape_the_input_refuses_fails_before_it_is_kept():
    net = Builder()
    net.output(net.node("Concat", net.input("x", [2]), "x", axis=0, name="y"))
    request = request_for(net.model())
    request.keep("y", "x", [1, 2])
    with pytest.raises(package.Error, match=r'"y" cannot be kept.*must have shape \[2\]'):
        request.infer()
    assert request.read_state()["x"].tolist() == [1, 2]


def test_a_run_that_is_repeated_for_overflow_updates_the_state_once(capfd):
    net, weights = Builder(), np.eye(16, dtype=np.float32)
    first = net.node("MatMul", net.input("x", [16, 16]), weights * 1000)
    second = net.node("MatMul", net.node("Relu", first), weights / 1000)
    net.output(net.node("Add", net.input("before", [16, 16]), second, name="sum"))
    request = request_for(net.model(), precision="f16")
    request.keep("sum", "before", np.zeros((16, 16), np.float32))
    for value in (1, 500, 2):
        request.infer({"x": np.full((16, 16), value, np.float32)})
    assert "too large for a half" in capfd.readouterr().err
    assert np.allclose(request.read_state()["before"], 503, rtol=2e-3)


@pytest.mark.parametrize("room", [0, 8, 64], ids=["growing", "outgrown", "ample"])
def test_beams_decode_as_the_cpu_does_their_whole_sequences(decoder, room):
    request, tokens = request_for(decoder), decoders.tokens(batch=2)
    keep_caches(request, room, batch=2)
    for start, end in decoders.spans(5, 12):
        if rows := {7: [1, 0, 1], 10: [2, 0]}.get(start):
            request.reorder_state(rows)
            tokens = np.hstack([tokens[rows, :start], decoders.tokens(len(rows))[:, start:]])
        scores = request.infer(decoders.feeds(tokens, start, end))[0]
        decoders.check_scores(decoder, tokens[:, :end], scores)
    decoders.check_caches(decoder, tokens[:, :12], request.read_state())


def test_a_bad_token_or_length_leaves_the_rows_of_a_cache_with_room(decoder):
    request, tokens = request_for(decoder), decoders.tokens()
    keep_caches(request, 64)
    request.infer(decoders.feeds(tokens, 0, 5))
    good = decoders.feeds(tokens, 5, 6)
    for bad in ({"input_ids": [[10**6]]}, {"attention_mask": np.zeros((1, 6), np.int64)}):
        with pytest.raises(package.Error, match="out of range"):
            request.infer(good | bad)
    decoders.check_scores(decoder, tokens[:, :6], request.infer(good)[0])


STEADY_TOKENS = """
    import os, sys
    import onnxruntime_ep_embercl as package
    from support import decoders

    model = package.Core().compile_model(sys.argv[1])
    request, tokens = model.create_infer_request(), decoders.tokens()
    for present, past in decoders.CACHES.items():
        request.keep(present, past, decoders.cache(int(sys.argv[2])))
    for span in decoders.spans(30, 34):
        if span[0] == 33:
            model.flush_cache()
            os.truncate(os.environ["CL_TEST_LOG"], 0)
        request.infer(decoders.feeds(tokens, *span))
    os._exit(0)
"""


@pytest.mark.parametrize("room", [0, 100_000])
def test_a_steady_token_allocates_nothing_and_leaves_its_caches(decoder, room, build_dir, tmp_path):
    layer = events.environment(build_dir, tmp_path / "log", log_arguments=1)
    process = run_python(STEADY_TOKENS, decoder, room, **layer)
    assert process.returncode == 0, process.stderr
    seen = events.read(tmp_path / "log")
    assert not seen["buffer"]
    assert len(seen["wait"]) == len(seen["read"]) == len(seen["write"]) == 1
    assert sum(seen["read"]) + sum(seen["write"]) < 34 * decoders.ROW_BYTES / 4
    assert 0 < len(seen["argument"]) < 2 * len(seen["launch"])
    assert max(seen["launch"]) < 100_000, "a launch covers the whole cache"
