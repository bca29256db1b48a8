// Pooling and depthwise convolution.
#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

ValueId channels_last_input(TestGraph& test, const Shape& shape) {
  return test.transpose(test.input(shape), {0, 3, 1, 2});
}

TestGraph depthwise_layer(DataType type, const Shape& input, const Shape& size, Attributes window) {
  TestGraph test(type);
  const int64_t channels = input[3];
  window["group"] = channels;
  const ValueId sums =
      test.node("Conv",
                {channels_last_input(test, input), test.weight({channels, 1, size[0], size[1]}),
                 test.weight({channels})},
                std::move(window));
  const ValueId clipped = test.node("Clip", {sums, test.number(-1), test.number(2)});
  test.output(test.transpose(clipped, {0, 2, 3, 1}));
  return test;
}

TEST_P(KernelTest, EverySpanConvolvesDepthwise) {
  TestGraph test = depthwise_layer(stored_type(), {2, 7, 11, 24}, {3, 3}, {{"pads", Shape(4, 1)}});
  check(test, "depthwise");
}

TEST_P(KernelTest, EverySpanConvolvesOddChannelsWithAStride) {
  TestGraph test = depthwise_layer(DataType::f32, {2, 7, 13, 5}, {5, 4},
                                   {{"strides", Shape{1, 2}}, {"pads", Shape{2, 3, 0, 1}}});
  check(test, "depthwise");
}

TEST_P(KernelTest, ConvolvesDepthwiseWithDilation) {
  TestGraph test = depthwise_layer(
      stored_type(), {1, 5, 17, 1}, {2, 3},
      {{"dilations", Shape{3, 2}}, {"strides", Shape{1, 3}}, {"pads", Shape(4, 2)}});
  check(test, "depthwise");
}

TEST_P(KernelTest, Pools) {
  TestGraph test(stored_type());
  Attributes window{
      {"kernel_shape", Shape{3, 2}}, {"strides", Shape{2, 1}}, {"pads", Shape{1, 0, 2, 1}}};
  for (const int64_t channels : {24, 5}) {
    const ValueId input = channels_last_input(test, {2, 7, 5, channels});
    for (const char* op : {"MaxPool", "AveragePool"})
      test.output(test.transpose(test.node(op, {input}, window), {0, 2, 3, 1}));
  }
  window["count_include_pad"] = int64_t{1};
  test.output(test.node("AveragePool", {test.input({1, 3, 5, 7})}, window));
  test.output(test.node("MaxPool", {test.input({2, 3, 5, 3, 4})},
                        {{"kernel_shape", Shape{2, 1, 2}}, {"dilations", Shape{2, 1, 3}}}));
  test.output(test.node("MaxPool", {test.input({1, 1, 1})}, {{"kernel_shape", Shape{1}}}));
  check(test, "pool");
}

}  // namespace
}  // namespace embercl
