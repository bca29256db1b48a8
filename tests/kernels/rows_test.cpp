// Elementwise kernels, reductions and normalizations.
#include "tests/kernels/kernel_fixture.hpp"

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

}  // namespace
}  // namespace embercl
