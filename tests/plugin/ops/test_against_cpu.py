"""What ONNX's node tests leave out: old opsets, odd attributes, longer axes and empty tensors.

Each case compiles a kernel or more, so only every sixth runs unless EMBERCL_TEST_ALL_NODES is set.
"""

import numpy as np
import pytest

from plugin.ops.single_node import Node, assert_same, integers, reals, some_of

i8, u8, i32, f16, f32 = np.int8, np.uint8, np.int32, np.float16, np.float32


def resize(x, scales=None, sizes=None, how="half_pixel", roi=None, **attributes):
    return Node("Resize", x, roi, scales, sizes, coordinate_transformation_mode=how, **attributes)


def attention(*extra, heads=4, tokens=5, **attributes):
    inputs = reals(2, 4, 3, 8), reals(2, heads, tokens, 8), reals(2, heads, tokens, 8), *extra
    return Node("Attention", *inputs, opset=24, **attributes)


def bytes_of(*shape, dtype=u8):
    return integers(0, 256, *shape, dtype=dtype)


# fmt: off
CASES = [
    Node("ConvTranspose", reals(2, 6, 5, 7), reals(6, 5, 3, 2), reals(10), group=2, strides=[2, 3],
         dilations=[2, 1], pads=[5, 0, 1, 2], output_padding=[1, 2]),
    Node("ConvTranspose", reals(1, 5, 9), reals(5, 1, 4), group=5, strides=[2], pads=[1, 1]),
    Node("ConvTranspose", reals(1, 8, 4, 4), reals(8, 4, 1, 1), pads=[1, 0, 1, 1]),
    Node("ConvTranspose", reals(1, 8, 4, 4), reals(8, 4, 1, 1), strides=[2, 2]),
    Node("ConvTranspose", reals(1, 3, 4, 5), reals(3, 2, 4, 3), strides=[3, 2],
         auto_pad="SAME_LOWER"),
    Node("ConvTranspose", reals(1, 2, 1, 3, 2), reals(2, 3, 2, 2, 3), strides=[2, 1, 2]),
    Node("MaxPool", integers(0, 3, 2, 3, 7, 6, dtype=f32), outputs=2, kernel_shape=[3, 2],
         strides=[2, 1], pads=[1, 1, 1, 0], dilations=[1, 2], ceil_mode=1),
    Node("MaxPool", reals(2, 2, 3, 4, 5), outputs=2, kernel_shape=[2, 2, 2], storage_order=1),
    Node("GlobalLpPool", reals(2, 3, 5, 4), p=3, opset=17),
    resize(reals(1, 3, 7, 9), sizes=[1, 3, 21, 6]),
    resize(reals(1, 3, 14, 10), sizes=[1, 3, 6, 25], how="asymmetric", nearest_mode="floor"),
    resize(bytes_of(1, 2, 5, 5), scales=[1, 1, 1.7, 0.6], nearest_mode="round_prefer_ceil"),
    resize(reals(1, 2, 5, 6), scales=[1, 1, 2.0, 0.5], how="align_corners", mode="linear"),
    resize(reals(1, 2, 4, 5, 3), sizes=[1, 2, 7, 3, 8], mode="linear"),
    resize(reals(1, 2, 31, 17), sizes=[1, 2, 7, 20], mode="cubic", antialias=1),
    resize(reals(1, 2, 9, 8), sizes=[1, 2, 1, 11], how="pytorch_half_pixel", mode="cubic"),
    resize(reals(1, 1, 6, 7), sizes=[1, 1, 5, 4], how="tf_crop_and_resize", mode="linear",
           roi=[0, 0, -0.3, 0.2, 1, 1, 0.8, 1.4], extrapolation_value=7.0),
    Node("Resize", reals(1, 2, 7, 7), [1, 1, 0.6, 1.5], opset=10),
    Node("Upsample", reals(1, 2, 3, 4), scales=[1, 1, 2.0, 3], mode="linear", opset=7),
    *(Node("GridSample", reals(2, 3, 5, 4), reals(2, 6, 7, 2) * 2, mode=mode, padding_mode=padding,
           align_corners=corners)
      for mode, padding, corners in [("linear", "reflection", 1), ("cubic", "border", 0),
                                     ("nearest", "reflection", 0), ("cubic", "zeros", 1)]),
    Node("Pad", reals(3, 4, 5), [-1, 2, 0, 1, -3, 2], f32(9)),
    Node("Pad", reals(2, 6), [0, -2, 1, 3], mode="reflect"),
    Node("Pad", integers(0, 9, 2, 3), [3, 2, 2, 7], mode="wrap"),
    Node("Pad", reals(2, 3), pads=[1, 0, 0, 2], value=1.5, opset=7),
    Node("Pad", reals(0, 3), [2, 0, 0, 1], f32(4)),
    Node("Tile", reals(2, 1, 3), [2, 3, 0]),
    Node("Trilu", reals(2, 3, 4) > 0, np.array(-1), upper=0),
    Node("GatherND", reals(2, 3, 4, 5), integers(-3, 3, 2, 6, 2), batch_dims=1),
    Node("GatherND", reals(3, 4), integers(0, 1, 0, 2)),
    Node("OneHot", integers(-7, 7, 3, 4), np.int64(5), [-1.0, 2.0], axis=1),
    Node("ScatterND", reals(3, 4), integers(0, 1, 0, 1), reals(0, 4)),
    Node("TopK", reals(3, 5), [0], outputs=2),
    Node("TopK", reals(4, 6), k=2, axis=0, outputs=2, opset=9),
    Node("CumSum", reals(0, 3), np.int64(1)),
    Node("ArgMax", reals(0, 3), axis=1),
    Node("Hardmax", reals(2, 3, 4), opset=11),
    Node("ReduceLogSumExp", reals(3, 40) * 200, [1]),
    Node("ReduceL2", integers(-9, 9, 4, 5, dtype=i32), [0]),
    Node("ReduceL1", reals(2, 0), [1]),
    Node("InstanceNormalization", reals(2, 3, 37) + 5, reals(3), reals(3)),
    Node("Softplus", np.array([-np.inf, -100, 0, 100, np.inf, np.nan], f32)),
    Node("Sign", bytes_of(9) // 128),
    Node("Mod", integers(-9, 9, 40, dtype=i8), integers(-3, 3, 40, dtype=i8) * 2 + 1),
    Node("Einsum", reals(2, 3, 5, 4), reals(2, 6, 3, 4), equation="bhqd,bkhd->bhqk"),
    Node("Einsum", reals(2, 1, 3, 4), reals(1, 5, 4, 2), equation="...ij, ...jk"),
    Node("Einsum", reals(3, 3, 4), reals(4, 5), reals(5, 2, 3), equation="iij,jk,klm->mi"),
    Node("Einsum", integers(-9, 9, 3, dtype=i32), integers(-9, 9, 4, dtype=i32), equation="b,a"),
    Node("Einsum", reals(7), reals(7), equation="i,i->"),
    Node("Einsum", reals(2, 0), reals(0, 3), equation="ij,jk->ik"),
    attention(np.arange(3 * 5).reshape(3, 5) > 6, heads=2),
    attention(np.arange(3 * 5).reshape(3, 5) % 5 < 2, is_causal=1),
    attention(None, reals(2, 1, 2, 8), reals(2, 1, 2, 8), heads=1, is_causal=1, outputs=3),
    attention(None, None, None, np.array([5, 2])),
    attention(None, None, None, np.array([2, 4]), is_causal=1),
    Node("RotaryEmbedding", reals(2, 3, 16), reals(9, 2), reals(9, 2), integers(0, 9, 2, 3),
         num_heads=2, rotary_embedding_dim=4, interleaved=1, opset=23),
    # Without VNNI, the CPU provider saturates a pair of products at 16 bits.
    Node("MatMulInteger", bytes_of(2, 5, 37), list(bytes_of(37, 7, dtype=i8) // 2), u8(131),
         bytes_of(7, dtype=i8)),
    Node("ConvInteger", bytes_of(1, 4, 6, 5), bytes_of(6, 2, 3, 3), u8(7), u8(200), group=2,
         pads=[1, 1, 1, 1]),
    Node("QLinearConv", bytes_of(1, 5, 6, 5), f32(0.02), u8(120), bytes_of(5, 1, 3, 3, dtype=i8),
         [0.01, 0.02, 0.03, 0.005, 0.001], [i8(0)] * 5, f32(0.1), u8(100),
         integers(-999, 999, 5, dtype=i32), group=5, pads=[1, 1, 1, 1]),
    Node("QuantizeLinear", reals(3, 7), np.abs(reals(3, 3)) / 50, bytes_of(3, 3), block_size=3),
    Node("DequantizeLinear", integers(-99999, 99999, 4, 2, dtype=i32), reals(4), axis=0),
    Node("DynamicQuantizeLinear", np.zeros(5, f32), outputs=3),
    Node("DynamicQuantizeLinear", reals(3, 1001), outputs=3),
    Node("com.microsoft.Gelu", reals(9)),
    Node("com.microsoft.BiasGelu", reals(2, 9), reals(9)),
    Node("com.microsoft.FastGelu", reals(2, 9), reals(9)),
    Node("com.microsoft.QuickGelu", reals(9), alpha=1.5),
    Node("com.microsoft.QuantizeLinear", reals(9), f32(0.01), np.int16(3)),
    Node("com.microsoft.DequantizeLinear", bytes_of(9), f32(0.01), u8(3)),
    Node("com.microsoft.FusedMatMul", reals(4, 2, 3), reals(2, 5, 4), alpha=0.5, transA=1,
         transBatchA=1, transB=1),
    Node("com.microsoft.SkipLayerNormalization", reals(2, 3, 9), reals(2, 3, 9), reals(9), reals(9),
         reals(9)),
    Node("com.microsoft.SkipSimplifiedLayerNormalization", reals(2, 3, 9), reals(2, 3, 9), reals(9),
         reals(9)),
    Node("SimplifiedLayerNormalization", reals(2, 3, 9), reals(9), axis=-1, opset=17),
]
# fmt: on


@pytest.mark.parametrize("node", some_of(CASES), ids=str)
def test_a_node_gives_what_the_cpu_gives(node):
    assert_same(node.on_plugin(), node.on_cpu())
