"""Files that are not models, break the format or pass a limit. Each runs under a cap."""

import gzip
import re

import pytest
from onnx import TensorProto, helper, numpy_helper

from plugin.readers.onnx.protos import (
    X,
    branch,
    call,
    constants_model,
    field,
    function,
    model,
    model_bytes,
    node,
    value,
)

RELU = model([node("Relu", ["x"], ["y"])]).SerializeToString()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"\xef\xbb\xbf\n<!DOCTYPE HTML>\n<html></html>", "HTML page"),
        (b"Entry not found", 'begins "Entry not found"'),
        (b"PK\x03\x04\0\0archive/data.pkl", "zip archive"),
        (gzip.compress(RELU, mtime=0), "gzip archive"),
        (b'\x08\x01\0\0\0\0\0\0{"weight":{}}', "safetensors"),
        (bytes(100), "not ONNX"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else "",
)
def test_another_kind_of_file_is_named_for_what_it_is(embercl, contents, cause):
    assert cause in embercl.refusal(contents, "my model.onnx")


def test_a_missing_file_and_a_folder_are_told_apart(embercl):
    assert '"gone.onnx": No such file' in embercl.error("inspect", "gone.onnx")
    assert "a folder" in embercl.error("inspect", ".")


def test_a_download_cut_at_any_point_is_named(embercl):
    whole = model_bytes(model([node("Relu", ["x"], ["y"])]).graph.SerializeToString())
    for length in [2, 3, 4, len(whole) // 2, *range(len(whole) - 5, len(whole))]:
        assert "cut short" in embercl.refusal(whole[:length]), length


def test_damage_is_reported_with_its_offset(embercl):
    offset = RELU.index(field(4, b"Relu"))
    damaged = RELU[: offset + 1] + b"\x7f" + RELU[offset + 2 :]
    assert re.search(rf"damaged.*at byte {offset} of {len(RELU)}\b", embercl.refusal(damaged))


def tensor(dims, **fields):
    return constants_model(TensorProto(name="w", dims=dims, **{"data_type": 1, **fields}))


def cycle_through_a_body():
    body = branch([node("Relu", ["y"], ["inner"])], "inner")
    return model([node("If", ["x"], ["y"], "loop", then_branch=body, else_branch=body)])


def sparse_weights():
    values, indices = numpy_helper.from_array(X, "w"), numpy_helper.from_array(X.argsort())
    return model([], sparse_initializer=[helper.make_sparse_tensor(values, indices, [9])])


BROKEN = {
    'Add node "sum" reads "z"': model([node("Add", ["x", "z"], ["y"], "sum")]),
    'nothing gives the output "y"': model([node("Relu", ["x"], ["z"])]),
    '"y" is defined twice': model([node("Relu", ["x"], ["y"]), node("Abs", ["x"], ["y"])]),
    "has a cycle": model([node("Relu", ["a"], ["y"]), node("Abs", ["y"], ["a"])]),
    'If node "loop" depends on its own': cycle_through_a_body(),
    'operator set, "other"': model([node("Op", ["x"], ["y"], domain="other")]),
    "no outputs": model([node("Relu", ["x"], ["y"])], outputs=[]),
    '"x" has no type': model([], inputs=[helper.make_empty_tensor_value_info("x")], outputs=["x"]),
    '"x" of the SequenceLength node is a sequence': model(
        [node("SequenceLength", ["x"], ["y"])],
        inputs=[helper.make_tensor_sequence_value_info("x", TensorProto.FLOAT, [1])],
    ),
    "more inputs or outputs than its function": model(
        [call("F", ["x", "x"], ["y"])], functions=[function("F", ["a"], ["a"], [])]
    ),
    "sparse initializer": sparse_weights(),
    "needs 16 bytes, but it has 12": tensor([4], raw_data=bytes(12)),
    "needs 16 bytes, but it has 20": tensor([4], float_data=[1] * 5),
    "holds integers": tensor([1], int32_data=[1]),
    "holds floats": tensor([1], data_type=TensorProto.INT32, float_data=[1]),
    "negative extent": tensor([-1, -4], raw_data=bytes(16)),
    "does not fit in 64 bits": tensor([2**62, 4]),
    "needs 4398046511104 bytes": tensor([2**40]),
    "limit of 1099511627776 elements": model([], [value("x", [2**21, 2**20])], ["x"]),
    "limit of 32 dimensions": tensor([1] * 33, raw_data=bytes(4)),
    "32 dimensions in one shape": model([], [value("x", [1] * 33)], ["x"]),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_model_is_refused_with_the_cause(embercl, cause):
    assert cause in embercl.refusal(BROKEN[cause])


def test_too_many_nodes_are_refused(embercl):
    graph = field(1, field(4, b"Relu")) * 500_001
    assert "limit of 500000 nodes" in embercl.refusal(model_bytes(graph))


def test_deep_nesting_is_refused(embercl):
    graph = b""
    for _ in range(5000):
        graph = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    assert "limit of 64 levels" in embercl.refusal(model_bytes(graph))


def test_a_function_that_calls_itself_is_refused(embercl):
    endless = function("F", ["a"], ["b"], [call("F", ["a"], ["b"])])
    proto = model([call("F", ["x"], ["y"])], functions=[endless])
    assert "limit of 64 levels" in embercl.refusal(proto)


@pytest.mark.parametrize(
    ("leaf", "limit"),
    [
        ([node("Relu", ["a"], [""])] * 1000, "500000 nodes"),
        ([node("Constant", [], ["c"], value_string="x" * 10**6)], "bytes of inlined functions"),
    ],
    ids=["nodes", "bytes"],
)
def test_functions_that_double_at_each_level_are_refused(embercl, leaf, limit):
    functions = [function("F0", ["a"], [], leaf)]
    functions += [
        function(f"F{i + 1}", ["a"], [], [call(f"F{i}", ["a"], [])] * 2) for i in range(40)
    ]
    proto = model([call("F40", ["x"], [])], outputs=["x"], functions=functions)
    assert limit in embercl.refusal(proto)
