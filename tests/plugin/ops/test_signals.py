"""DFT, STFT, the windows and MelWeightMatrix."""

import numpy as np
import pytest
from onnx import TensorProto

from plugin.ops.single_node import Node, assert_same, open_model, reals, some_of
from support.accuracy import relative_error
from support.sessions import cpu_session, plugin_session

i64, f32 = np.int64, np.float32


def number(value, dtype=i64):
    """An input of the model."""
    return np.array(value, dtype)


def parts(values):
    return np.stack([values.real, values.imag], -1)


@pytest.mark.parametrize("inverse", some_of([0, 1]))
def test_any_length_gives_what_numpy_gives(inverse):
    """With one pass and several, with large prime radices, and as a convolution."""
    lengths = 1, 2, 20, 31, 33, 251, 400, 512, 1024, 17 * 19 * 23, 2**16, 257, 2 * 1009, 65537
    nodes = [Node("DFT", reals(2, length, 2), inverse=inverse) for length in lengths]
    session = plugin_session(open_model(nodes))
    for node in nodes:
        expected = (np.fft.ifft if inverse else np.fft.fft)(node.feeds["x0"] @ [1, 1j])
        assert relative_error(session.run(None, node.feeds)[0], parts(expected)) <= 1e-6


@pytest.mark.parametrize("length", some_of([41, 12, 18, 1, 263]))
def test_half_a_spectrum_is_cut_or_padded_and_mirrored(length):
    x = reals(10, 3, 2)
    (actual,) = Node("DFT", x, i64(length), i64(0), inverse=1, onesided=1).on_plugin()
    assert_same([actual[..., 0]], [f32(np.fft.irfft(x @ [1, 1j], length, 0))])


@pytest.mark.parametrize("length", some_of([400, 263]))
def test_frames_give_what_numpy_gives(length):
    """At these lengths the CPU provider is off by 4e-5."""
    x, window = reals(2, 1000), reals(length)
    frames = np.lib.stride_tricks.sliding_window_view(x, length, 1)[:, ::160]
    (actual,) = Node("STFT", x[..., None], i64(160), window).on_plugin()
    assert relative_error(actual, parts(np.fft.rfft(frames * np.float64(window)))) <= 1e-6


@pytest.mark.parametrize("length", [20, 400, 512])
def test_the_phase_of_a_flat_signals_highest_bin_is_not_zero_over_zero(length):
    x = np.repeat(reals(4, 1, 1), length, 1)
    (actual,) = Node("STFT", x, i64(5), None, i64(length)).on_plugin()
    assert relative_error(actual[:, 0], parts(np.fft.rfft(np.float64(x[..., 0])))) <= 1e-6
    assert actual[:, 0, -1].any(-1).all()


MEL = i64(20), i64(400), i64(16000), f32(20), f32(7600)
CASES = [
    Node("STFT", reals(2, 1000, 1), i64(160), reals(512)),
    Node("STFT", reals(1, 61, 1), i64(5), None, i64(20)),
    Node("STFT", reals(2, 50, 2), number(7), reals(16), number(16), onesided=0),
    Node("STFT", reals(1, 60, 1), i64(2**40), reals(32)),
    Node("STFT", reals(0, 40, 1), i64(5), reals(20)),
    Node("DFT", reals(3, 5, 7, 1), onesided=1),
    Node("DFT", reals(3, 40, 2, 1), i64(50), opset=17, onesided=1),
    Node("DFT", reals(3, 40, 2, 2), number(9), i64(-3), inverse=1),
    Node("DFT", reals(2, 4, 6, 1), opset=17, axis=2, inverse=1),
    Node("HannWindow", number(400)),
    Node("HammingWindow", np.int32(9), periodic=0),
    Node("BlackmanWindow", number(8)),
    Node("MelWeightMatrix", *(number(value, value.dtype) for value in MEL)),
    Node("MelWeightMatrix", i64(80), i64(64), *MEL[2:]),
    Node("MelWeightMatrix", *MEL, output_datatype=TensorProto.INT32),
    Node("BlackmanWindow", number(0)),
    Node("HannWindow", number(1), periodic=0),
    Node("DFT", reals(2, 0, 1)),
    Node("DFT", reals(2, 1, 2), inverse=1, onesided=1),
    Node("DFT", reals(2, 8, 2), onesided=1),
    Node("STFT", reals(1, 8, 2), i64(2), reals(4)),
]


@pytest.mark.parametrize("node", some_of(CASES), ids=str)
def test_a_node_gives_what_the_cpu_gives(node):
    model = node.model()
    # With shapes, the host's inference would reject some of these before a provider saw them.
    for port in model.graph.input:
        port.type.tensor_type.ClearField("shape")
    ours, theirs = plugin_session(model, optimize=False), cpu_session(model)
    assert_same(ours.run(None, node.feeds), theirs.run(None, node.feeds))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Node("DFT", reals(1, 8, 1), number(0)), "the length of its transform is 0"),
        (Node("DFT", reals(1, 8, 1), number(2**40)), "past the limit"),
        (Node("DFT", reals(1, 8, 1), number(2**61 - 1)), "past the limit"),
        (Node("DFT", reals(1, 8, 1), None, number(2)), "holds the parts"),
        (Node("DFT", reals(1, 8, 3)), "neither real nor complex"),
        (Node("STFT", reals(1, 8, 1), number(0), reals(4)), "the step between frames is 0"),
        (Node("STFT", reals(1, 8, 1), number(2), None, number(9)), "does not fit a signal of 8"),
        (Node("HannWindow", number(-1)), "size is -1"),
        (Node("MelWeightMatrix", *MEL[:4], number(9000, f32)), "half the sample rate"),
    ],
    ids=str,
)
def test_bad_input_is_named(node, message):
    with pytest.raises(Exception, match=f"subject.*{message}"):
        node.on_plugin()
