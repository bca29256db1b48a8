// Elementwise kernels, and those that reduce, normalize or order rows.
#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

// With one lane a row, with a few, and with more columns than a work-group has lanes.
const std::vector<Shape> row_shapes{{1, 1}, {67, 3}, {5, 131}, {2, 1048}};

TEST_P(KernelTest, MapsWithBroadcastsAndTransposes) {
  TestGraph test(stored_type());
  for (const Shape& shape : {Shape{1, 1, 1}, {3, 7, 13}, {5, 19, 24}}) {
    const ValueId scaled = test.node("Mul", {test.input(shape), test.input({shape[1], 1})});
    test.output(test.node("Tanh", {test.node("Add", {scaled, test.input({shape[2]})})}));
  }
  test.output(test.transpose(test.input({3, 8, 37}), {2, 0, 1}));
  check(test, "map");
}

TEST_P(KernelTest, ReducesRowsAndColumns) {
  TestGraph test(stored_type());
  for (const Shape& shape : row_shapes) {
    const ValueId input = test.input(shape);
    for (const int64_t axis : {0, 1})
      test.output(test.node("ReduceSum", {input, test.integers({axis})}));
  }
  check(test, "reduce");
}

TEST_P(KernelTest, ReducesScatteredAxesInEveryWay) {
  TestGraph test(stored_type());
  const ValueId input = test.input({5, 7, 3});
  for (const char* op : {"ReduceMax", "ReduceMin", "ReduceProd", "ReduceMean"})
    test.output(test.node(op, {test.node("Exp", {input}), test.integers({0, 2})}));
  check(test, "reduce");
}

TEST_P(KernelTest, FindsTheFirstOfEqualExtremes) {
  TestGraph test(stored_type());
  const ValueId input =
      test.node("Clip", {test.input({5, 331}), test.number(-0.9), test.number(0.5)});
  test.output(test.node("ArgMax", {input}, {{"axis", int64_t{0}}}));
  test.output(test.node("ArgMin", {input}, {{"axis", int64_t{1}}}));
  check(test, "reduce");
}

// A GPU reduces these in two launches. They would take Oclgrind minutes.
TEST_P(KernelTest, ReducesLongRowsAndColumns) {
  TestGraph test(stored_type());
  const ValueId input = test.input({3, 5, is_simulated() ? 707 : 70007});
  test.output(test.node("ReduceMean", {input, test.integers({1, 2})}));
  test.output(
      test.node("ReduceSum", {test.input({is_simulated() ? 402 : 40002, 27}), test.integers({0})}));
  check(test, "reduce");
}

TEST_P(KernelTest, SoftmaxRunsAlongRowsAndColumns) {
  TestGraph test(stored_type());
  for (const Shape& shape : row_shapes) {
    const ValueId input = test.input(shape, 8);
    for (const int64_t axis : {0, 1}) test.output(test.node("Softmax", {input}, {{"axis", axis}}));
  }
  test.output(test.node("LogSoftmax", {test.input({3, 37, 5}, 100)}, {{"axis", int64_t{1}}}));
  check(test, "normalize");
}

TEST_P(KernelTest, NormalizesLayersWithAResidual) {
  TestGraph test(stored_type());
  for (const Shape& shape : row_shapes) {
    const ValueId sum = test.node("Add", {test.input(shape), test.input(shape)});
    test.output(
        test.node("LayerNormalization", {sum, test.weight({shape[1]}), test.weight({shape[1]})}));
  }
  check(test, "normalize");
}

// Far from zero, where a sum of squares would lose the variance.
TEST_P(KernelTest, NormalizesInterleavedAndLoneRowsFromTheirMoments) {
  if (GetParam().style == Style::cpu || is_half()) GTEST_SKIP() << "They would add nothing.";
  TestGraph test;
  tolerance = 2e-4;
  for (const Shape& shape : {Shape{2, 2053, 4}, {1, 2049, 3}, {1, 16391, 1}}) {
    const ValueId shifted = test.node("Add", {test.input(shape), test.number(100)});
    const ValueId rows = test.transpose(shifted, {0, 2, 1});
    test.output(test.node("LayerNormalization", {rows, test.weight({shape[1]})}));
  }
  check(test, "moments");
}

TEST_P(KernelTest, KeepsRunningSums) {
  TestGraph test(stored_type());
  for (const Shape& shape : row_shapes) {
    const ValueId input = test.input(shape);
    test.output(test.node("CumSum", {input, test.integers({0})}));
    test.output(test.node("CumSum", {input, test.integers({1})}, {{"reverse", int64_t{1}}}));
  }
  check(test, "scan");
}

TEST_P(KernelTest, SortsInOneOrSeveralPasses) {
  TestGraph test(stored_type());
  for (const auto& [columns, kept] : {std::pair{1, 1}, {29, 29}, {331, 7}, {331, 300}})
    test.output(test.node("TopK", {test.input({2, columns}), test.integers({kept})}));
  check(test, "sort");
}

TEST_P(KernelTest, ScattersToRepeatedRows) {
  TestGraph test(stored_type());
  Shape rows;
  for (int64_t i = 0; i < 41; ++i) rows.push_back(i * i % 13);
  const ValueId indices = test.input(Tensor::from_values(DataType::i64, {41, 1}, rows));
  test.output(test.node("ScatterND", {test.input({13, 7}), indices, test.input({41, 7})},
                        {{"reduction", std::string("add")}}));
  check(test, "scatter");
}

}  // namespace
}  // namespace embercl
