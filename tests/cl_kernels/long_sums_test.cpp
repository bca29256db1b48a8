// Sums that are long enough to drift. Equal terms are the worst case: each is rounded the same way.
#include <limits>

#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

// An error of 1e-4, where the elements are all about as large.
constexpr double long_sum_tolerance = 5e-5;

ValueId filled(TestGraph& test, const Shape& shape, double value) {
  return test.input(
      tensor_of(test.type(), shape, std::vector<double>(element_count(shape), value)));
}

TEST_P(KernelTest, LongProductsDoNotDrift) {
  if (is_simulated()) GTEST_SKIP() << "The shortest such product takes Oclgrind minutes.";
  if (!is_half()) tolerance = long_sum_tolerance;
  constexpr int64_t k = (1 << 19) + 8;
  TestGraph test(stored_type());
  test.output(test.node("MatMul", {filled(test, {2, k}, 0.11), filled(test, {k, 1}, 0.3)}));
  check(test, "gemm", Variants::each_engine);
}

TEST_P(KernelTest, LongConvolutionsMeetEachTermOnce) {
  if (is_simulated()) GTEST_SKIP() << "The shortest such product takes Oclgrind minutes.";
  if (!is_half()) tolerance = long_sum_tolerance;
  constexpr int64_t channels = 50008;
  TestGraph test(stored_type());
  test.output(test.node("Conv", {test.input({1, channels, 3}), test.weight({3, channels, 3}, 0.01)},
                        {{"pads", Shape{1, 1}}}));
  check(test, "gemm", Variants::chosen);
}

TEST_P(KernelTest, LongAttentionDoesNotDrift) {
  tolerance = is_half() ? 1e-2 : long_sum_tolerance;
  constexpr int64_t keys = 140003;
  if (is_simulated()) GTEST_SKIP() << "So many keys take Oclgrind minutes.";
  // Halves could not hold the weights of so many keys, where they are stored.
  if (is_half() && target.device.is_cpu) GTEST_SKIP() << "A CPU has no kernel for attention.";
  TestGraph test(stored_type());
  // One query weighs all keys alike. For the other, each block of keys raises the highest score.
  std::vector<double> rising;
  for (int64_t key = 0; key < keys; ++key) rising.insert(rising.end(), 8, double(key) / keys);
  std::vector<double> queries(8, 0);
  queries.resize(16, 0.5);
  const ValueId growing = test.input(tensor_of(test.type(), {1, keys, 8}, rising));
  const ValueId scores = test.node(
      "MatMul",
      {test.input(tensor_of(test.type(), {1, 2, 8}, queries)), test.transpose(growing, {0, 2, 1})});
  const ValueId values = test.node("Max", {growing, test.number(0.3)});
  test.output(test.node("MatMul", {test.node("Softmax", {scores}), values}));
  check(test, target.device.is_cpu ? "normalize" : "attention", Variants::chosen);
}

TEST_P(KernelTest, LongRowsKeepTheirStatistics) {
  TestGraph test(stored_type());
  const int64_t columns = is_simulated() ? 8200 : 300007;
  const ValueId x = test.input({1, columns});
  test.output(test.node("LogSoftmax", {x}));
  test.output(test.node("LayerNormalization", {x, test.weight({columns}), test.weight({columns})}));
  test.output(test.node("CumSum", {filled(test, {columns}, 0.11), test.integers({0})}));
  check(test, "normalize");
}

TEST_P(KernelTest, LongWindowsVisitTheTapsInsideTheInput) {
  TestGraph test(stored_type());
  Attributes window{{"kernel_shape", Shape{101, 90}},
                    {"strides", Shape{2, 3}},
                    {"dilations", Shape{1, 2}},
                    {"pads", Shape{97, 89, 99, 88}}};
  const ValueId x = test.input({2, 3, 7, 9});
  test.output(test.node("MaxPool", {x}, window));
  test.output(test.node("AveragePool", {x}, window));
  check(test, "pool");
}

TEST_P(KernelTest, LongSumsKeepAnInfinity) {
  TestGraph test(stored_type());
  std::vector<double> values(8200, 1);
  values[5] = std::numeric_limits<double>::infinity();
  const ValueId x = test.input(tensor_of(test.type(), {1, 1, 8200}, values));
  test.output(test.node("CumSum", {x, test.integers({2})}));
  test.output(test.node("AveragePool", {x}, {{"kernel_shape", Shape{8200}}}));
  check(test, "scan");
}

}  // namespace
}  // namespace embercl
