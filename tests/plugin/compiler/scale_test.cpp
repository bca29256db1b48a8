// Large graphs and large tensors.
#include <gtest/gtest.h>

#include <ctime>

#include "tests/plugin/compiler/planning.hpp"

namespace embercl {
namespace {

using Block = ValueId (*)(TestGraph&, ValueId);

// Processor time, so that other work on the machine counts for little.
double seconds_to_plan(Block block, size_t nodes) {
  TestGraph test;
  ValueId x = test.input({1, 37, 16});
  while (test.graph.nodes.size() < nodes) x = block(test, x);
  test.output(x);
  const std::clock_t start = std::clock();
  EXPECT_FALSE(plan_of(test).steps.empty());
  return double(std::clock() - start) / CLOCKS_PER_SEC;
}

void expect_linear_planning(Block block) {
  double ratio = 0;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const double small = seconds_to_plan(block, 2000);
    ratio = seconds_to_plan(block, 20000) / small;
    std::printf("2,000 nodes take %.3f s, and 20,000 take %.1f times that\n", small, ratio);
    if (ratio <= 15) break;
  }
  EXPECT_LE(ratio, 15);
}

TEST(Scale, TenTimesTheLayersTakeAtMostFifteenTimesAsLong) {
  expect_linear_planning([](TestGraph& test, ValueId x) {
    return test.node("Softmax", {test.node("Add", {x, self_attention(test, x)})});
  });
}

TEST(Scale, SoDoesOneLongElementwiseChain) {
  expect_linear_planning([](TestGraph& test, ValueId x) {
    return test.node("Tanh", {test.node("Add", {x, test.graph.inputs[0]})});
  });
}

// One Split into `width` parts, and one node that takes them all.
double seconds_to_plan_wide(const char* op, int64_t width) {
  TestGraph test;
  test.node("Split", {test.node("Tanh", {test.input({width, 4})})});
  std::vector<ValueId>& parts = test.graph.nodes.back().outputs;
  while (std::ssize(parts) < width) {
    parts.push_back(ValueId(test.graph.values.size()));
    test.graph.values.emplace_back();
  }
  const bool joins = op == std::string_view("Concat");
  test.output(test.node(op, parts, joins ? Attributes{{"axis", int64_t{1}}} : Attributes{}));
  const std::clock_t start = std::clock();
  EXPECT_FALSE(plan_of(test).steps.empty());
  return double(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST(Scale, SoDoNodesWithTenTimesTheInputsOrOutputs) {
  for (const char* op : {"Concat", "Sum"}) {
    double ratio = 0;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const double narrow = seconds_to_plan_wide(op, 800);
      ratio = seconds_to_plan_wide(op, 8000) / narrow;
      std::printf("A %s of 800 takes %.3f s, and of 8,000 %.1f times that\n", op, narrow, ratio);
      if (ratio <= 15) break;
    }
    EXPECT_LE(ratio, 15) << op;
  }
}

std::string refusal_of(const TestGraph& test, const Target& target = gpu_target()) {
  try {
    plan_of(test, target);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::unsupported);
    return error.what();
  }
  return "no refusal";
}

TestGraph outer(const char* op, int64_t rows, int64_t columns) {
  TestGraph test;
  test.output(test.node(op, {test.input(Tensor{DataType::f32, {rows, 1}}),
                             test.input(Tensor{DataType::f32, {1, columns}})}));
  return test;
}

TEST(Scale, TensorsPastTwoToThe31ElementsAreRefusedByNode) {
  for (const char* op : {"Add", "MatMul"}) {
    EXPECT_EQ(refusal_of(outer(op, 1 << 16, (1 << 15) - 4)), "no refusal");
    const std::string refusal = refusal_of(outer(op, 1 << 16, 1 << 15));
    EXPECT_NE(refusal.find("2^31"), std::string::npos) << refusal;
    EXPECT_NE(refusal.find(op), std::string::npos) << refusal;
  }
}

// The extents are primes, so the reduction cannot be split into pieces that are within the limit.
TEST(Scale, ABroadcastPastThatLimitIsRefusedThoughNothingStoresIt) {
  TestGraph test;
  const ValueId wide = test.node("Expand", {test.input({2}), test.integers({65537, 65537, 2})});
  test.output(test.node("ReduceSum", {wide}));
  EXPECT_NE(refusal_of(test).find("2^31"), std::string::npos) << refusal_of(test);
}

TEST(Scale, TensorsPastTheLargestAllocationAreRefused) {
  Target target = gpu_target();
  target.device.max_allocation_bytes = 1 << 20;
  EXPECT_EQ(refusal_of(outer("Add", 512, 512), target), "no refusal");
  EXPECT_NE(refusal_of(outer("Add", 512, 513), target).find("largest allocation"),
            std::string::npos);
}

}  // namespace
}  // namespace embercl
