// The launches that the parts of a language model come down to.
#include <gtest/gtest.h>

#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
#include "tests/plugin/compiler/planning.hpp"

namespace embercl {
namespace {

ValueId contributed(TestGraph& test, const std::string& op, std::vector<ValueId> inputs,
                    Attributes attributes) {
  const ValueId output = test.node(op, std::move(inputs), std::move(attributes));
  test.graph.nodes.back().domain = "com.microsoft";
  return output;
}

ValueId lengths(TestGraph& test, const std::vector<int32_t>& values) {
  return test.input(Tensor::from_values(DataType::i32, {std::ssize(values)}, values));
}

// Its kernels take as many bytes of arguments as NVIDIA's.
Target roomy_target() {
  Target target = gpu_target();
  target.device.max_argument_bytes = 4352;
  return target;
}

// With every option that adds to the score.
void add_group_query_attention(TestGraph& test) {
  const auto past = [&] { return test.open(test.input({2, 2, 6, 16}), 2, "past"); };
  const ValueId bias = test.open(test.input({2, 1, 1, 7}), 3);
  test.output(contributed(
      test, "GroupQueryAttention",
      {test.input({2, 1, 128}), no_value, no_value, past(), past(), lengths(test, {6, 3}),
       lengths(test, {7}), test.weight({32, 8}), test.weight({32, 8}), no_value, bias},
      {{"num_heads", int64_t{4}},
       {"kv_num_heads", int64_t{2}},
       {"do_rotary", int64_t{1}},
       {"local_window_size", int64_t{4}},
       {"softcap", 30.0F}}));
}

TEST(Decoder, GroupQueryAttentionIsARotationBothAppendsAndOneAttention) {
  TestGraph test;
  add_group_query_attention(test);
  EXPECT_EQ(families(plan_of(test, roomy_target())), "map map attention");
}

TEST(Decoder, LengthsDoNotKeepAttentionFromHalves) {
  TestGraph test;
  add_group_query_attention(test);
  EXPECT_TRUE(find_allowed_halves(test.graph)[test.graph.outputs[0]]);
}

TEST(Decoder, AttentionWithItsOwnProjectionIsTwoLaunchesWithEveryMask) {
  TestGraph test;
  test.output(contributed(test, "Attention",
                          {test.input({2, 5, 16}), test.weight({16, 48}), test.weight({48}),
                           lengths(test, {5, 4, 0, 1}), no_value, test.input({2, 2, 5, 5})},
                          {{"num_heads", int64_t{2}}, {"unidirectional", int64_t{1}}}));
  EXPECT_EQ(families(plan_of(test)), "gemm attention");
}

TEST(Decoder, ProjectionsMergeWhetherOrNotTheyHaveABias) {
  for (const bool one_has_bias : {false, true}) {
    TestGraph test;
    const ValueId x = test.input({5, 16});
    const auto plain = [&] { return test.node("MatMul", {x, test.weight({16, 24})}); };
    const ValueId last = one_has_bias ? dense(test, x, 16, 24) : plain();
    test.output(test.node("Sum", {plain(), plain(), last}));
    EXPECT_EQ(families(plan_of(test)), "gemm map") << one_has_bias;
  }
}

TEST(Decoder, WrittenOutRmsNormalizationIsOneLaunch) {
  for (const std::string_view form : {"quotient", "reciprocal", "one over"}) {
    TestGraph test;
    const ValueId x = test.input({7, 32});
    const ValueId wide = test.node("Cast", {x}, {{"to", int64_t(DataType::f32)}});
    const ValueId mean =
        test.node("ReduceMean", {test.node("Pow", {wide, test.number(2)}), test.integers({-1})});
    const ValueId root = test.node("Sqrt", {test.node("Add", {mean, test.number(1e-5)})});
    const ValueId inverse = form == "reciprocal" ? test.node("Reciprocal", {root})
                                                 : test.node("Div", {test.number(1), root});
    const ValueId scaled =
        form == "quotient" ? test.node("Div", {x, root}) : test.node("Mul", {inverse, x});
    test.output(test.node("Mul", {test.weight({32}), scaled}));
    EXPECT_EQ(families(plan_of(test)), "normalize") << form;
  }
}

// As Optimum exports a layer of Llama, with 4 heads of 16 in 2 groups.
class WrittenOutDecoder {
 public:
  WrittenOutDecoder(int layers, int64_t tokens)
      : x_(test.open(test.input({1, tokens, 64}), 1, "tokens")),
        cosines_(test.open(test.input({tokens, 16}), 0, "tokens")),
        sines_(test.open(test.input({tokens, 16}), 0, "tokens")),
        visible_(test.node("Less",
                           {test.open(test.open(test.input({tokens, 9 + tokens}), 0, "tokens"), 1),
                            test.number(0)})) {
    for (int i = 0; i < layers; ++i) add_layer();
    test.output(x_);
  }

  TestGraph test;

 private:
  ValueId times(ValueId input, int64_t depth, int64_t width) {
    return test.node("MatMul", {input, test.weight({depth, width})});
  }
  ValueId normalized() { return test.node("RMSNormalization", {x_, test.weight({64})}); }
  ValueId reshaped(ValueId input, const Shape& shape) {
    return test.node("Reshape", {input, test.integers(shape)});
  }
  ValueId heads(ValueId input, int64_t count) {
    return test.transpose(reshaped(times(input, 64, 16 * count), {1, -1, count, 16}), {0, 2, 1, 3});
  }
  ValueId rotated(ValueId input) {
    const auto half = [&](int64_t start) {
      return test.node(
          "Slice", {input, test.integers({start}), test.integers({start + 8}), test.integers({3})});
    };
    const ValueId turned =
        test.node("Concat", {test.node("Neg", {half(8)}), half(0)}, {{"axis", int64_t{3}}});
    return test.node("Add",
                     {test.node("Mul", {input, cosines_}), test.node("Mul", {turned, sines_})});
  }
  ValueId after_past(ValueId fresh) {
    const ValueId past = test.open(test.input({1, 2, 9, 16}), 2, "past");
    const ValueId present = test.node("Concat", {past, fresh}, {{"axis", int64_t{2}}});
    test.output(present);
    const ValueId apart = test.node("Unsqueeze", {present, test.integers({2})});
    return reshaped(test.node("Expand", {apart, test.integers({1, 1, 2, 1, 1})}), {1, 4, -1, 16});
  }

  void add_layer() {
    ValueId input = normalized();
    const ValueId queries = rotated(heads(input, 4));
    const ValueId keys = test.transpose(after_past(rotated(heads(input, 2))), {0, 1, 3, 2});
    const ValueId values = after_past(heads(input, 2));
    const ValueId mask = test.node("Where", {visible_, test.number(0), test.number(-1000)});
    const ValueId scores = test.node("Add", {test.node("MatMul", {queries, keys}), mask});
    const ValueId mixed = test.node("MatMul", {test.node("Softmax", {scores}), values});
    x_ = test.node("Add",
                   {x_, times(reshaped(test.transpose(mixed, {0, 2, 1, 3}), {1, -1, 64}), 64, 64)});
    input = normalized();
    const ValueId gate = times(input, 64, 96);
    const ValueId opened = test.node("Mul", {gate, test.node("Sigmoid", {gate})});
    x_ = test.node("Add", {x_, times(test.node("Mul", {opened, times(input, 64, 96)}), 96, 64)});
  }

  ValueId x_;
  ValueId cosines_;
  ValueId sines_;
  ValueId visible_;
};

TEST(Decoder, AWrittenOutLayerTakesSixLaunchesForATokenAndNineForAPrompt) {
  for (const auto& [tokens, expected] :
       {std::pair{1, "gemm map attention gemm gemm gemm"},
        {5, "normalize gemm map attention gemm normalize gemm map gemm"}}) {
    // The first is the mask of both layers.
    EXPECT_EQ(families(plan_of(WrittenOutDecoder(2, tokens).test, roomy_target())),
              sprint("map {0} {0}", expected));
  }
}

// The tokens end at the fifth row of caches that have so many.
TestGraph cached_attention(int64_t rows, int64_t tokens = 1) {
  TestGraph test;
  test.cached_attention(tokens, {5}, rows, 16);
  return test;
}

std::string families_in_place(const Plan& plan) {
  std::vector<std::string> names;
  for (const LaunchReport& launch : report_plan(plan, plan.example, {false, true, true}).launches)
    names.push_back(launch.kernel.substr(0, launch.kernel.find('_')));
  return join(names, " ");
}

TEST(Decoder, ACacheWithRoomIsUpdatedInPlaceByOneLaunch) {
  const Plan plan = plan_of(cached_attention(100), roomy_target());
  for (size_t cache = 0; cache < 2; ++cache) {
    const InPlace in_place = plan.outputs[1 + cache].in_place.value_or(InPlace{9});
    EXPECT_EQ(in_place.input, 1 + cache);
    EXPECT_EQ(in_place.segments.at(plan.example), 2);
    EXPECT_EQ(in_place.live_bytes.at(plan.example), 5 * 16 * 4);
  }
  // The map finds the new rows, once for all layers.
  EXPECT_EQ(families_in_place(plan), "map attention");
}

TEST(Decoder, MoreTokensOrFewerArgumentsKeepTheAppendsApart) {
  EXPECT_EQ(families_in_place(plan_of(cached_attention(100, 3), roomy_target())),
            "map map append attention");
  Target cramped = gpu_target();
  cramped.device.max_argument_bytes = 768;
  EXPECT_EQ(families_in_place(plan_of(cached_attention(100), cramped)),
            "map append append attention");
}

// A layer also has four multiplies.
TEST(Decoder, ALayerTakesSevenLaunchesWithTheFewestArgumentsThatADeviceMayTake) {
  const Plan with_room = plan_of(cached_attention(100));
  const Plan growing = plan_of(cached_attention(4));
  const Plan written_out = plan_of(WrittenOutDecoder(1, 1).test);
  EXPECT_EQ(families_in_place(with_room), "map append attention");
  EXPECT_EQ(families(growing), "map map attention");
  EXPECT_EQ(families(written_out), "gemm map map attention gemm gemm gemm");
  for (const Plan* plan : {&with_room, &growing, &written_out}) {
    for (const Step& step : plan->steps) EXPECT_LE(argument_bytes(std::get<Launch>(step)), 1024);
  }
}

TEST(Decoder, CausalAttentionLeavesOutTheKeysThatItHides) {
  const auto is_causal = [](const TestGraph& test) {
    return std::ranges::any_of(plan_of(test).kernels, [](const KernelSource& kernel) {
      return kernel.text.find("#define CAUSAL 1") != std::string::npos;
    });
  };
  EXPECT_TRUE(is_causal(cached_attention(100, 3)));
  EXPECT_FALSE(is_causal(WrittenOutDecoder(1, 5).test));
}

TEST(Decoder, ACacheThatGrowsOrThatSomethingElseReadsIsNotUpdatedInPlace) {
  EXPECT_FALSE(plan_of(cached_attention(4)).outputs[1].in_place);
  TestGraph test = cached_attention(100);
  test.output(test.node("Neg", {test.graph.inputs[1]}));
  const Plan plan = plan_of(test);
  EXPECT_FALSE(plan.outputs[1].in_place);
  EXPECT_TRUE(plan.outputs[2].in_place);
}

TEST(Decoder, RepeatedHeadsOfKeysAndValuesAreNotCopied) {
  TestGraph test;
  const auto repeated = [&] {
    const ValueId heads = test.open(test.input({1, 2, 1, 9, 16}), 3, "keys");
    const ValueId wide = test.node("Expand", {heads, test.integers({1, 1, 3, 1, 1})});
    return test.node("Reshape", {wide, test.integers({1, 6, -1, 16})});
  };
  const ValueId keys = test.node("Mul", {test.transpose(repeated(), {0, 1, 3, 2}), test.number(2)});
  const ValueId products = test.node("MatMul", {test.input({1, 6, 4, 16}), keys});
  test.output(test.node("MatMul", {test.node("Softmax", {products}), repeated()}));
  EXPECT_EQ(families(plan_of(test)), "attention");
}

}  // namespace
}  // namespace embercl
