// The launches that the parts of a language model come down to.
#include <gtest/gtest.h>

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

TEST(Decoder, GroupQueryAttentionIsARotationTwoAppendsAndOneAttention) {
  TestGraph test;
  add_group_query_attention(test);
  EXPECT_EQ(families(plan_of(test)), "map map map attention");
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
