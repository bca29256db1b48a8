"""Operators whose outputs are as long as their inputs' values make them."""

import numpy as np
import onnx
import pytest

from onnxruntime_ep_embercl import Core
from plugin.ops.single_node import (
    Node,
    assert_same,
    assert_same_in_one_session,
    integers,
    open_model,
    reals,
    some_of,
)
from support.sessions import plugin_session

NO_LIMIT = np.iinfo(np.int64).max


def few(*shape, dtype=np.float32):
    """Values with many repeats and zeros."""
    return integers(0, 3, *shape, dtype=dtype)


def suppression(batches, classes, count, *settings, centred=0):
    """Boxes on a grid and coarse scores, so that many overlaps and scores are equal."""
    places = integers(0, 4 + int(count**0.5 / 2), batches, count, 2, dtype=np.float32)
    sides = integers(-2, 9, batches, count, 2, dtype=np.float32)
    boxes = np.concatenate([places, sides if centred else places + sides], -1)
    scores = integers(-20, 80, batches, classes, count, dtype=np.float32) / np.float32(80)
    return Node("NonMaxSuppression", boxes, scores, *settings, center_point_box=centred)


def test_non_zero_takes_any_size_and_count():
    shapes = [(3, 2, 5), (1, 1, 1), (2, 0, 3), (100, 101, 103)]
    inputs = [few(*shape) for shape in shapes] + [np.zeros((2, 3, 4), "f"), np.ones((2, 3, 4), "f")]
    inputs.append(np.float32([[[np.nan, -0.0, np.inf, 0]]]))
    assert_same_in_one_session([Node("NonZero", x) for x in inputs])


def test_a_condition_may_be_shorter_or_longer_than_its_axis():
    conditions = [few(length) > 0 for length in (7, 4, 11, 0)]
    assert_same_in_one_session([Node("Compress", reals(2, 7, 3), c, axis=-2) for c in conditions])


def test_suppression_keeps_the_order_of_the_cpu_provider():
    cases = [
        ((2, 3, 70), NO_LIMIT, 0.25, 0.5),
        ((1, 1, 5000), NO_LIMIT, 0.5, -1),
        ((1, 2, 700), 90, 0, 0),
        ((3, 1, 1), 1, 1, -1),
        ((2, 2, 9), 0, 0.5, 0),
        ((2, 2, 9), -1, 0.5, 0),
        ((2, 2, 9), 9, 0.5, 2),
        ((1, 2, 0), 9, 0.5, 0),
    ]
    nodes = [
        suppression(*shape, np.int64([most]), *np.float32([[overlap], [least]]))
        for shape, most, overlap, least in cases
    ]
    nodes[0].feeds["x1"][..., ::7] = np.nan
    assert_same_in_one_session(nodes)


def test_a_threshold_of_overlap_out_of_range_fails_its_run_alone():
    node = suppression(1, 1, 9, [9], np.float32([0.5]))
    session = plugin_session(node.model(), optimize=False)
    for bad in (-0.1, 1.5, np.nan):
        with pytest.raises(Exception, match=r"subject.*iou_threshold must be from 0 to 1"):
            session.run(None, node.feeds | {"x3": np.float32([bad])})
    assert_same(session.run(None, node.feeds), node.on_cpu())


def test_a_count_on_either_side_of_its_cap_needs_no_other_plan():
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 22]> g (float[n] x) => (float[k] y, int64[k] i)'
        "<int64[1] cap = {5}> { s = Shape (x) both = Concat <axis = 0> (cap, s)"
        " k = ReduceMin (both) y, i = TopK (x, k) }"
    )
    compiled = Core().compile_model(model.SerializeToString())
    request = compiled.create_infer_request()
    for x in (reals(3), reals(9), reals(5)):
        np.testing.assert_array_equal(request.infer({0: x})[0], np.sort(x)[::-1][:5])
    assert compiled.report()["plans"] == 1


def test_a_model_cannot_name_the_operators_that_others_expand_into(embercl):
    model = Node("NonZero", few(3), few(3)).model()
    model.graph.node[0].op_type = "embercl.NameBoxes"
    assert "is not supported" in embercl.error("run", embercl.save(model))


def test_unique_counts_all_nans_as_one_value():
    x = np.float32([np.nan, 2, -0.0, np.nan, 0, 2, -np.inf])
    assert_same(Node("Unique", x, outputs=4).on_plugin(), np.unique(x, True, True, True))


def sizes(make, *shapes):
    return [make(*shape) for shape in shapes]


def unique(dtype=np.float32, outputs=4, **attributes):
    return lambda *shape: Node("Unique", few(*shape, dtype=dtype), outputs=outputs, **attributes)


CASES = [
    sizes(unique(axis=1, sorted=0), (2, 9, 2), (3, 700, 2), (1, 1, 1)),
    sizes(unique(axis=-1), (2, 40), (5, 3000), (1, 7)),
    sizes(unique(axis=0, outputs=1), (40,), (1,)),
    sizes(unique(np.int8, sorted=0), (2, 9), (70, 70), (0, 3)),
    [Node("Unique", integers(-9, 9, n) * 2**59 + integers(0, 9, n), outputs=4) for n in (9, 9000)],
    [Node("NonZero", np.array(value, np.float32)) for value in (0, 2)],
    sizes(lambda n: suppression(2, 2, n, [50], [0.3], centred=1), (40,), (900,)),
    [suppression(1, 2, 9)],
    [suppression(1, 2, 90, [NO_LIMIT])],
    [suppression(1, 90, 300, [20], None, [0.9])],
    *([Node("NonZero", few(5, 33, dtype=dtype))] for dtype in (bool, np.uint8, np.int32)),
    [Node("NonZero", few(70, dtype=np.int64) << 40)],
    [Node("Compress", reals(3, 5), few(n) > 0) for n in (15, 4, 20)],
    [Node("Compress", few(3, 2, dtype=np.int64), [False, True, True], axis=0)],
    [Node("Compress", reals(0, 3), few(3) > 0, axis=1)],
]


@pytest.mark.parametrize("nodes", some_of(CASES), ids=lambda nodes: nodes[0].op)
def test_a_case_matches_the_cpu_provider(nodes):
    assert_same_in_one_session(nodes)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: Node("NonZero", few(n, n + 1)),
        lambda n: Node("Compress", reals(n, 3), few(n) > 0, axis=0),
        lambda n: unique(axis=0, sorted=0)(n, 4),
        lambda n: suppression(1, 2, n, [NO_LIMIT], [0.5], [0.0]),
    ],
    ids=["NonZero", "Compress", "Unique", "NonMaxSuppression"],
)
def test_a_new_size_or_count_builds_and_plans_nothing(make):
    nodes = [make(n) for n in (20, 9, 64, 333, 1100)]
    model = Core().compile_model(open_model(nodes).SerializeToString())
    request, reports = model.create_infer_request(), []
    for node in nodes:
        outputs = request.infer(node.feeds)
        assert_same([outputs[port] for port in model.outputs], node.on_cpu())
        reports.append(model.report())
    assert reports[-1]["plans"] == reports[0]["plans"]
    assert reports[-1]["programs"] == reports[0]["programs"]
