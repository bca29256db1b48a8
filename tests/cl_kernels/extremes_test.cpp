// Values and devices at which other runtimes' kernels have gone wrong.
#include <limits>

#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

TEST_P(KernelTest, StatisticsOfHalvesMayPassTheLargestHalf) {
  TestGraph test(DataType::f16);
  tolerance = 3e-3;
  const ValueId large = test.node("Abs", {test.input({1, 3, 8, 8}, 60000)});
  test.output(test.node("ReduceMean", {large, test.integers({2, 3})}));
  test.output(test.node("AveragePool", {large}, {{"kernel_shape", Shape{8, 8}}}));
  test.output(test.node("LayerNormalization", {large, test.weight({8}), test.weight({8})}));
  check(test, "reduce");
}

TEST_P(KernelTest, ActivationsAreFiniteFarFromZero) {
  TestGraph test(stored_type());
  const ValueId x = test.input(tensor_of(test.type(), {4}, {14, -14, 100, -100}));
  test.output(test.node("Gelu", {x}));
  test.output(test.node("Gelu", {x}, {{"approximate", std::string("tanh")}}));
  test.output(test.node("Sigmoid", {x}));
  test.output(test.node("Tanh", {x}));
  test.output(test.node("Softmax", {x}));
  check(test, "map");
}

// One row has NaN, one each infinity, and one nothing special.
ValueId special_rows(TestGraph& test) {
  const std::vector<double> values{1, not_a_number, -2, 3, -1, 2,   infinity, 0.5,
                                   2, -infinity,    1,  4, 1,  0.5, -3,       2};
  return test.input(tensor_of(test.type(), {1, 4, 4}, values));
}

TEST_P(KernelTest, NanAndInfinityPassThroughRows) {
  TestGraph test(stored_type());
  const ValueId x = special_rows(test);
  for (const char* op : {"Relu", "Sigmoid", "Tanh", "Exp", "Softmax"})
    test.output(test.node(op, {x}));
  test.output(test.node("Sub", {x, x}));
  test.output(test.node("Max", {test.number(1), x}));
  test.output(test.node("Clip", {x, test.number(0), test.number(6)}));
  for (const char* op : {"ReduceSum", "ReduceMax"})
    test.output(test.node(op, {x, test.integers({2})}));
  check(test, "reduce");
}

TEST_P(KernelTest, NanAndInfinityStayInTheirOwnRowsOfAProduct) {
  TestGraph test(stored_type());
  test.output(test.node("Relu", {test.node("MatMul", {special_rows(test), test.weight({4, 5})})}));
  check(test, "gemm", Variants::each_engine);
}

// A kernel that multiplied what lies outside the window by zero would spread them.
TEST_P(KernelTest, NanAndInfinityStayInTheirOwnWindows) {
  TestGraph test(stored_type());
  std::vector<double> pixels(3 * 17, 1);
  pixels.front() = not_a_number;
  pixels[17 + 8] = infinity;
  const ValueId x = test.input(tensor_of(test.type(), {1, 3, 17}, pixels));
  Attributes window{{"pads", Shape{1, 1}}, {"kernel_shape", Shape{3}}};
  test.output(test.node("Conv", {x, test.weight({2, 3, 3})}, window));
  test.output(test.node("AveragePool", {x}, window));
  window["group"] = int64_t{3};
  test.output(test.node("Conv", {x, test.weight({3, 1, 3})}, window));
  check(test, "depthwise");
}

// Winograd's transforms subtract neighbouring pixels.
TEST_P(KernelTest, InfinitiesAndTheLargestFloatsPassThroughThreeByThreeWindows) {
  TestGraph test(stored_type());
  std::vector<double> pixels(2 * 6 * 9, 1);
  pixels[0] = not_a_number;
  pixels[9 + 6] = infinity;
  pixels[54 + 9 + 8] = -infinity;
  pixels[4 * 9 + 1] = pixels[4 * 9 + 2] = is_half() ? 6e4 : 3e38;
  const ValueId x = test.input(tensor_of(test.type(), {1, 2, 6, 9}, pixels));
  test.output(test.node("Conv", {x, test.weight({8, 2, 3, 3}, 0.25)}, {{"pads", Shape(4, 1)}}));
  check(test, "gemm", Variants::each_engine);
}

// ctest also runs this on a simulated device that really has the last of these limits.
TEST_P(KernelTest, KernelsFitASmallDevice) {
  if (is_half()) tolerance = 1e-2;
  const DeviceFacts real = target.device;
  for (const auto& [group_size, local_bytes] : {std::pair{1, 0}, {128, 16384}, {48, 1024}}) {
    // The kernels for CPUs use no local memory, so one limit is enough for them.
    if (group_size > real.max_work_group_size || (real.is_cpu && group_size != 48)) continue;
    target.device.max_work_group_size = group_size;
    target.device.local_memory_bytes = local_bytes;
    TestGraph test;
    const ValueId x = test.input({1, 3, 5, 8});
    const ValueId scores = test.node("MatMul", {x, test.transpose(x, {0, 1, 3, 2})});
    test.output(test.node("MatMul", {test.node("Softmax", {scores}), x}));
    test.output(test.node("Conv", {x, test.weight({5, 3, 2, 2})}));
    test.output(test.node("Conv", {x, test.weight({3, 1, 2, 2})}, {{"group", int64_t{3}}}));
    test.output(test.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}}));
    test.output(test.node("ReduceSum", {x, test.integers({1, 2, 3})}));
    check(test, "gemm", Variants::chosen);
  }
}

TEST_P(KernelTest, TensorsOfOneBufferShareAnAnchor) {
  target.device.takes_anchors = true;
  target.share_memory = true;
  TestGraph test(stored_type());
  ValueId x = test.input({1, 24});
  for (int layer = 0; layer < 3; ++layer) {
    const ValueId product = test.node("MatMul", {x, test.weight({24, 24}, 0.2)});
    x = test.node("Add", {test.node("Add", {product, test.weight({24})}), x});
  }
  test.output(x);
  check(test, "gemm", Variants::chosen);
  check_repeatedly(test, 4);
}

}  // namespace
}  // namespace embercl
