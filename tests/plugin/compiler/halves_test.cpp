// Which values are stored as halves under precision=f16.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/plugin/compiler/planning.hpp"

namespace embercl {
namespace {

Plan plan_in_halves(const TestGraph& test) {
  Target target = gpu_target();
  target.precision = Precision::f16;
  return plan_of(test, target);
}

// What each launch stores, such as "gemm:f16 map:f32".
std::string stores(const Plan& plan) {
  std::vector<std::string> names;
  for (const LaunchReport& launch : launches_of(plan)) {
    const KernelSource& kernel =
        *std::ranges::find(plan.kernels, launch.kernel, &KernelSource::name);
    const bool halves = kernel.text.find("ushort* restrict tail_output_base") != std::string::npos;
    names.push_back(
        sprint("{}:{}", kernel.name.substr(0, kernel.name.rfind('_')), halves ? "f16" : "f32"));
  }
  return join(names, " ");
}

ValueId layer_norm(TestGraph& test, ValueId x) {
  return test.node("LayerNormalization", {x, test.weight({16}), test.weight({16})});
}

TEST(Halves, LieBetweenTheConvolutionsOfAResidualNetwork) {
  TestGraph test;
  const auto convolve = [&](ValueId x) {
    return test.node("Conv", {x, test.weight({8, 8, 1, 1})});
  };
  ValueId x =
      test.node("MaxPool", {convolve(test.input({1, 8, 9, 9}))}, {{"kernel_shape", Shape{2, 2}}});
  x = test.node("Relu", {test.node("Add", {convolve(convolve(x)), x})});
  test.output(test.node("GlobalAveragePool", {x}));
  EXPECT_EQ(stores(plan_in_halves(test)), "map:f16 gemm:f16 pool:f16 gemm:f16 gemm:f16 reduce:f32");
}

TEST(Halves, HoldAStreamThatIsNormalizedInPlace) {
  TestGraph test;
  ValueId x = layer_norm(test, test.input({40, 16}));
  for (int i = 0; i < 2; ++i) x = layer_norm(test, test.node("Add", {dense(test, x, 16, 16), x}));
  test.output(x);
  EXPECT_EQ(stores(plan_in_halves(test)),
            "normalize:f16 gemm:f16 normalize:f16 gemm:f16 normalize:f32");
}

TEST(Halves, DoNotHoldAStreamOfWhichOnlyCopiesAreNormalized) {
  TestGraph test;
  ValueId x = dense(test, test.input({40, 16}), 16, 16);
  for (int i = 0; i < 2; ++i) x = test.node("Add", {dense(test, layer_norm(test, x), 16, 16), x});
  test.output(dense(test, layer_norm(test, x), 16, 16));
  EXPECT_EQ(
      stores(plan_in_halves(test)),
      "map:f16 gemm:f32 normalize:f16 gemm:f32 normalize:f16 gemm:f32 normalize:f16 gemm:f32");
}

TEST(Halves, HoldAGatedActivationButNoExponential) {
  for (const auto& [gate, type] : {std::pair("Sigmoid", "f16"), std::pair("Exp", "f32")}) {
    TestGraph test;
    const ValueId x = dense(test, test.input({40, 16}), 16, 16);
    const ValueId gated = test.node("Mul", {x, test.node(gate, {x})});
    const ValueId mean = test.node("ReduceMean", {gated, test.integers({0})});
    test.output(dense(test, test.node("Mul", {gated, mean}), 16, 16));
    EXPECT_EQ(stores(plan_in_halves(test)),
              sprint("map:f16 gemm:{} reduce:f32 map:f16 gemm:f32", type));
  }
}

}  // namespace
}  // namespace embercl
