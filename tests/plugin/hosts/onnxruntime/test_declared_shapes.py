"""Shapes declared inside a model are hints."""

import numpy as np
import onnx.parser

from support.sessions import plugin_session

HEADER = '<ir_version: 9, opset_import: ["": 17]>'


def run(text, **feeds):
    model = onnx.parser.parse_model(HEADER + text)
    return plugin_session(model, allow_cpu=True, optimize=False).run(None, feeds)[0]


def test_a_loops_value_may_outgrow_its_declared_shape(plugin):
    text = """model (float[1, 4] x, float[0, 4] none, int64 n, bool c) => (float[R, 4] y) {
        y = Loop(n, c, none)<body = step(int64 i, bool go, float[0, 4] rows)
                                    => (bool on, float[M, 4] more) {
            on = Identity(go)  r = Relu(x)  more = Concat<axis=0>(rows, r) }> }"""
    x, none = np.float32([[1, -2, 3, -4]]), np.zeros((0, 4), "f")
    assert run(text, x=x, none=none, n=np.array(3), c=np.array(True)).tolist() == [[1, 0, 3, 0]] * 3


def test_an_input_may_be_opened_while_inner_shapes_stay(plugin):
    text = """model (double[N, 2] x) => (float[N, 2] y) <float[1, 2] f> {
        f = Cast<to=1>(x)  y = Relu(f) }"""
    assert run(text, x=np.float64([[1, -2], [-3, 4]])).tolist() == [[1, 0], [0, 4]]


def test_a_branch_that_is_not_taken_need_not_suit_the_shapes(plugin):
    text = """model (float[2, 3] x, bool c) => (float[A, B] y) {
        y = If(c)<then_branch = good() => (float[A, B] t) {
                      d = Cast<to=11>(x)  f = Cast<to=1>(d)  t = Neg(f) },
                  else_branch = bad() => (float[A, B] e) {
                      to = Constant<value_ints=[5, 5]>()  e = Reshape(x, to) }> }"""
    x = np.arange(6, dtype="f").reshape(2, 3)
    assert np.array_equal(run(text, x=x, c=np.array(True)), -x)
