// What the passes leave to be launched. The kernel tests and the random graphs check the results.
#include <gtest/gtest.h>

#include "tests/plugin/compiler/planning.hpp"

namespace embercl {
namespace {

ValueId image_input(TestGraph& test) {
  return test.transpose(test.input({1, 9, 9, 8}), {0, 3, 1, 2});
}

ValueId pointwise(TestGraph& test, ValueId input, int64_t channels = 8) {
  return test.node("Conv", {input, test.weight({8, channels, 1, 1}), test.weight({8})});
}

TEST(Fusion, ConvolutionWithBiasResidualAndReluIsOneLaunch) {
  TestGraph test;
  const ValueId x = image_input(test);
  test.output(test.node("Relu", {test.node("Add", {pointwise(test, x), x})}));
  const Plan plan = plan_of(test);
  ASSERT_EQ(families(plan), "gemm");
  EXPECT_TRUE(plan.arena.empty());
  for (const char* op : {"Conv", "Add", "Relu"})
    EXPECT_NE(join(launches_of(plan)[0].nodes).find(op), std::string::npos) << op;
}

TEST(Fusion, ADenseBlockLaunchesOnlyItsConvolutions) {
  TestGraph test;
  const auto grown = [&](ValueId input, int64_t channels) {
    return test.node("Conv", {input, test.weight({16, channels, 1, 1})});
  };
  std::vector<ValueId> features{grown(image_input(test), 8)};
  for (int64_t channels = 16; channels <= 64; channels += 16) {
    std::vector<ValueId> inputs{test.node("Concat", features, {{"axis", int64_t{1}}})};
    for (int i = 0; i < 4; ++i) inputs.push_back(test.node("Abs", {test.weight({channels})}));
    features.push_back(
        grown(test.node("Relu", {test.node("BatchNormalization", inputs)}), channels));
  }
  test.output(features.back());
  EXPECT_EQ(families(plan_of(test)), "gemm gemm gemm gemm gemm");
}

TEST(Fusion, AnExportedGroupNormalizationKeepsItsImageAsItLies) {
  TestGraph test;
  const ValueId image = test.transpose(test.input({1, 64, 64, 16}), {0, 3, 1, 2});
  const ValueId groups = test.node("Reshape", {image, test.integers({0, 4, -1})});
  const ValueId normal =
      test.node("InstanceNormalization", {groups, test.weight({4}), test.weight({4})});
  const ValueId whole = test.node("Reshape", {normal, test.node("Shape", {image})});
  test.output(test.transpose(test.node("Sigmoid", {whole}), {0, 2, 3, 1}));
  EXPECT_EQ(families(plan_of(test)), "moments moments map");
}

TEST(Fusion, ATransposedConvolutionMultipliesNoZeros) {
  TestGraph test;
  test.output(test.node("ConvTranspose", {image_input(test), test.weight({8, 16, 2, 2})},
                        {{"strides", Shape{2, 2}}}));
  EXPECT_EQ(launches_of(plan_of(test))[0].flops, 2 * 9 * 9 * 8 * 16 * 2 * 2);
}

TEST(Fusion, WindowsArePartedAndJoinedByStores) {
  TestGraph test;
  const auto reordered = [&](ValueId value, const Shape& parts, const Shape& shape) {
    const ValueId apart = test.node("Reshape", {value, test.integers(parts)});
    return test.node("Reshape", {test.transpose(apart, {0, 2, 1, 3, 4}), test.integers(shape)});
  };
  const ValueId image = test.input({12, 12, 16});
  const ValueId normal = test.node("LayerNormalization", {image, test.weight({16})});
  const ValueId windows = reordered(normal, {3, 4, 3, 4, 16}, {9, 16, 16});
  const ValueId mixed = test.node("MatMul", {windows, test.weight({16, 16})});
  test.output(test.node("Add", {image, reordered(mixed, {3, 3, 4, 4, 16}, {12, 12, 16})}));
  EXPECT_EQ(families(plan_of(test)), "normalize gemm");
}

TEST(Fusion, AttentionTakesAMaskForEachWindow) {
  TestGraph test;
  const Shape shape{6, 2, 5, 8};
  const ValueId keys = test.transpose(test.input(shape), {0, 1, 3, 2});
  const ValueId scores = test.node("MatMul", {test.input(shape), keys});
  const ValueId windows = test.node("Reshape", {scores, test.integers({2, 3, 2, 5, 5})});
  const ValueId masked = test.node("Add", {windows, test.weight({3, 1, 5, 5})});
  const ValueId weights =
      test.node("Softmax", {test.node("Reshape", {masked, test.integers({6, 2, 5, 5})})});
  test.output(test.node("MatMul", {weights, test.input(shape)}));
  EXPECT_EQ(families(plan_of(test)), "attention");
}

TEST(Fusion, BatchNormalizationLeavesThePlainConvolutionsKernel) {
  TestGraph plain;
  plain.output(pointwise(plain, image_input(plain)));
  TestGraph test;
  std::vector<ValueId> inputs{pointwise(test, image_input(test))};
  for (int i = 0; i < 4; ++i) inputs.push_back(test.node("Abs", {test.weight({8})}));
  test.output(test.node("BatchNormalization", inputs));
  const Plan plan = plan_of(test);
  ASSERT_EQ(families(plan), "gemm");
  EXPECT_EQ(plan.kernels[0].text, plan_of(plain).kernels[0].text);
}

TEST(Fusion, ConvolutionsWithAndWithoutResidualOrClampShareAProgram) {
  TestGraph test;
  const ValueId first = test.node("Relu", {pointwise(test, image_input(test))});
  const ValueId second = test.node("Add", {pointwise(test, first), first});
  const ValueId third =
      test.node("Clip", {pointwise(test, second), test.number(0), test.number(6)});
  test.output(test.transpose(third, {0, 2, 3, 1}));
  const Plan plan = plan_of(test);
  EXPECT_EQ(families(plan), "gemm gemm gemm");
  EXPECT_EQ(plan.kernels.size(), 1U);
}

TEST(Fusion, DecomposedGeluJoinsItsProduct) {
  TestGraph test;
  const ValueId x = dense(test, test.input({40, 16}), 16, 32);
  const ValueId erf = test.node("Erf", {test.node("Div", {x, test.number(1.41421356)})});
  const ValueId gated = test.node("Mul", {x, test.node("Add", {erf, test.number(1)})});
  test.output(test.node("Mul", {gated, test.number(0.5)}));
  EXPECT_EQ(families(plan_of(test)), "gemm");
}

TEST(Fusion, DecomposedSiluJoinsItsConvolution) {
  TestGraph test;
  const ValueId x = pointwise(test, image_input(test));
  test.output(test.node("Mul", {x, test.node("Sigmoid", {x})}));
  EXPECT_EQ(families(plan_of(test)), "gemm");
}

TEST(Fusion, DecomposedLayerNormalizationWithItsResidualIsOneLaunch) {
  TestGraph test;
  const auto mean = [&](ValueId x) { return test.node("ReduceMean", {x, test.integers({-1})}); };
  const ValueId x = test.node("Add", {test.input({7, 32}), test.input({7, 32})});
  const ValueId centred = test.node("Sub", {x, mean(x)});
  const ValueId variance = mean(test.node("Pow", {centred, test.number(2)}));
  const ValueId spread = test.node("Sqrt", {test.node("Add", {variance, test.number(1e-5)})});
  const ValueId scaled = test.node("Mul", {test.node("Div", {centred, spread}), test.weight({32})});
  test.output(test.node("Add", {scaled, test.weight({32})}));
  EXPECT_EQ(families(plan_of(test)), "normalize");
}

TEST(Fusion, SelfAttentionIsOneProjectionOneAttentionAndTheOutputProjection) {
  TestGraph test;
  test.output(self_attention(test, test.input({1, 37, 16})));
  EXPECT_EQ(families(plan_of(test)), "gemm attention gemm");
}

TEST(Fusion, AttentionStaysApartWhenItsWeightsAreWanted) {
  TestGraph test;
  const ValueId x = test.input({2, 8, 8});
  const ValueId weights = test.node("Softmax", {test.node("MatMul", {x, x})});
  test.output(test.node("MatMul", {weights, x}));
  test.output(weights);
  EXPECT_TRUE(families(plan_of(test)).starts_with("gemm normalize gemm"));
}

TEST(Fusion, TransposesAndReshapesVanish) {
  TestGraph test;
  const ValueId turned = test.transpose(test.input({4, 6, 10}), {2, 0, 1});
  const ValueId flat = test.node("Reshape", {test.node("Relu", {turned}), test.integers({10, 24})});
  test.output(test.transpose(test.node("Softmax", {flat}), {1, 0}));
  EXPECT_EQ(families(plan_of(test)), "normalize");
}

TEST(Fusion, ConvolutionsStoreStraightIntoTheirConcatenation) {
  TestGraph test;
  const ValueId x = image_input(test);
  const ValueId joined =
      test.node("Concat", {pointwise(test, x), test.node("Relu", {pointwise(test, x)})},
                {{"axis", int64_t{1}}});
  test.output(pointwise(test, joined, 16));
  EXPECT_EQ(families(plan_of(test)), "gemm gemm gemm");
}

TEST(Fusion, OnlyALongReductionToFewRowsTakesTwoLaunches) {
  for (const auto& [columns, expected] :
       {std::pair{1 << 10, "reduce"}, {1 << 20, "reduce reduce"}}) {
    TestGraph test;
    const ValueId x = test.input(Tensor{DataType::f32, {2, columns}});
    test.output(test.node("ReduceMean", {test.node("Abs", {x}), test.integers({1})}));
    EXPECT_EQ(families(plan_of(test)), expected);
  }
}

TEST(Fusion, ShapeArithmeticLaunchesNothing) {
  TestGraph test;
  const ValueId shape = test.node("Shape", {test.input({3, 5, 7})});
  const ValueId last = test.node("Gather", {shape, test.integers({-1})});
  test.output(test.node("Concat", {test.node("Mul", {last, test.integers({2})}), shape},
                        {{"axis", int64_t{0}}}));
  const Plan plan = plan_of(test);
  EXPECT_EQ(families(plan), "");
  EXPECT_FALSE(plan.inputs[0].on_device);
  const Tensor known = plan.outputs[0].known.value();
  ASSERT_EQ(known.shape, Shape{4});
  EXPECT_EQ(known.integer_at(0), 14);
  EXPECT_EQ(known.integer_at(2), 5);
}

TEST(Fusion, ConstantsAndUnusedNodesCostARunNothing) {
  TestGraph test;
  const ValueId x = test.input({64, 96});
  test.node("Softmax", {x});
  test.output(test.node("Add", {x, test.node("Softmax", {test.weight({64, 96})})}));
  const Compilation compilation = compile_graph(test.graph, gpu_target());
  EXPECT_EQ(families(compilation.weight_plan), "normalize");
  EXPECT_EQ(families(compilation.planner->plan(test.inputs)), "map");
}

// OpenCL promises no more than that.
TEST(Fusion, NoKernelTakesMoreThan1024BytesOfArguments) {
  TestGraph test;
  const auto operand = [&] { return test.transpose(test.input({5, 3, 3, 8, 2}), {4, 3, 2, 1, 0}); };
  ValueId x = test.node("Conv", {operand(), test.weight({8, 8, 3, 3, 3})}, {{"pads", Shape(6, 1)}});
  for (int i = 0; i < 100; ++i) x = test.node("Mul", {x, operand()});
  test.output(x);
  const Plan plan = plan_of(test);
  for (const Step& step : plan.steps) {
    const auto& launch = std::get<Launch>(step);
    EXPECT_LE(argument_bytes(launch), 1024) << join(launch.work->nodes);
  }
}

}  // namespace
}  // namespace embercl
