// What may change a kernel's source, and so its cache key, and what may not.
#include <gtest/gtest.h>

#include <clocale>
#include <cstdlib>
#include <locale>
#include <set>

#include "tests/plugin/compiler/planning.hpp"

namespace embercl {
namespace {

// Uses every kernel family. The arguments change sizes and numbers, but no structure.
TestGraph every_family(int64_t size, double number = 1234.5, unsigned seed = 0) {
  TestGraph test(DataType::f32, seed);
  const ValueId attended = self_attention(test, test.input({1, size, 16}));
  test.output(test.node("LayerNormalization", {attended, test.weight({16}), test.weight({16})},
                        {{"epsilon", float(1 / number)}}));
  ValueId x = test.node("Conv", {test.input({1, 3, size, 7}), test.weight({8, 3, 3, 3})});
  x = test.node("Conv", {x, test.weight({8, 1, 3, 3})}, {{"group", int64_t{8}}});
  x = test.node("MaxPool", {test.node("Mul", {x, test.number(number)})},
                {{"kernel_shape", Shape{2, 2}}});
  test.output(test.node("GlobalAveragePool", {x}));
  return test;
}

std::set<std::string> sources_of(const TestGraph& test) {
  const Compilation compilation = compile_graph(test.graph, gpu_target());
  std::set<std::string> sources;
  for (const Plan& plan : {compilation.weight_plan, compilation.planner->plan(test.inputs)}) {
    for (const KernelSource& kernel : plan.kernels) sources.insert(kernel.options + kernel.text);
  }
  EXPECT_GE(sources.size(), 7U);
  return sources;
}

TEST(Source, IsTheSameForNearbySizes) {
  const std::set<std::string> first = sources_of(every_family(37));
  for (const int64_t size : {38, 40, 41, 48, 59})
    EXPECT_TRUE(sources_of(every_family(size)) == first) << size;
}

TEST(Source, IsTheSameForOtherWeightsAndNumbers) {
  EXPECT_TRUE(sources_of(every_family(37, 0.125, 1)) == sources_of(every_family(37)));
}

TEST(Source, HoldsNoNameFromTheModel) {
  TestGraph renamed = every_family(37);
  for (Node& node : renamed.graph.nodes) node.name = "*/\n#error from_the_model";
  for (Value& value : renamed.graph.values) value.name = "\" -Dfrom_the_model";
  EXPECT_TRUE(sources_of(renamed) == sources_of(every_family(37)));
}

class CommaLocale : public testing::Test {
  struct Punctuation : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };

 protected:
  // C++ and C each have their own.
  static void enter() {
    std::locale::global(std::locale(std::locale::classic(), new Punctuation));
    setenv("LOCPATH", LOCALE_FOLDER, 1);
    ASSERT_NE(std::setlocale(LC_NUMERIC, "comma"), nullptr);
    ASSERT_EQ(std::to_string(0.5), "0,500000");
  }

  void TearDown() override { std::locale::global(std::locale::classic()); }
};

TEST_F(CommaLocale, GivesTheSameSourcesAndTuningKeys) {
  const TestGraph test = every_family(1031);
  const auto problems = [&] {
    std::string text;
    for (const LaunchReport& launch : launches_of(plan_of(test)))
      text += launch.problem + launch.variant;
    return text;
  };
  const std::set<std::string> plain_sources = sources_of(test);
  const std::string plain_problems = problems();
  ASSERT_NO_FATAL_FAILURE(enter());
  EXPECT_TRUE(sources_of(test) == plain_sources);
  EXPECT_EQ(problems(), plain_problems);
}

}  // namespace
}  // namespace embercl
