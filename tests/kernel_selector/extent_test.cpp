// Open extents against plain integers, which take the same steps.
#include "kernel_selector/primitives/extent.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "kernel_selector/primitives/trace.hpp"

namespace embercl {
namespace {

// Random arithmetic that branches on its own results. Gives every number that it met.
template <class Number>
std::vector<Number> wander(std::vector<Number> numbers, unsigned seed) {
  std::mt19937 random(seed);
  for (int step = 0; step < 14; ++step) {
    const Number a = numbers[random() % numbers.size()];
    const Number b =
        random() % 3 == 0 ? Number(int64_t(random() % 7) - 2) : numbers[random() % numbers.size()];
    switch (random() % 8) {
      case 0:
      case 1:
        numbers.push_back(a + b);
        break;
      case 2:
        numbers.push_back(a - b);
        break;
      case 3:
        numbers.push_back(step < 6 ? a * b : a);
        break;
      case 4:
        numbers.push_back(b == 0 ? a : a / b);
        break;
      case 5:
        numbers.push_back(b == 0 ? a : a % b);
        break;
      case 6:
        numbers.push_back(a == b ? a + 1 : a);
        break;
      default:
        numbers.push_back(a < b ? b : a);
    }
  }
  return numbers;
}

struct Traced {
  SizeProgram program;
  Sizes sizes;
};

Traced trace_wandering(const Shape& start, unsigned seed) {
  Trace trace;
  Extents variables;
  for (const int64_t value : start) variables.push_back(trace.variable("x", value));
  const Sizes sizes = sizes_of(wander(variables, seed));
  return {trace.program(), sizes};
}

TEST(Extent, AProgramGivesThePlainResultsWhereverItsGuardsHold) {
  std::mt19937 random(0);
  const auto draw = [&] {
    return Shape{int64_t(random() % 6), int64_t(random() % 6), int64_t(random() % 9) - 1};
  };
  int served = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const Shape first = draw();
    const auto [program, sizes] = trace_wandering(first, seed);
    Shape values;
    ASSERT_TRUE(program.evaluate(first, values)) << seed;
    for (int other = 0; other < 20; ++other) {
      const Shape start = draw();
      if (!program.evaluate(start, values)) continue;
      ++served;
      ASSERT_EQ(sizes_at(sizes, values), wander(start, seed)) << seed << "\n" << program.text();
      // So which shapes came first never shows.
      if (other % 4 == 0) {
        ASSERT_EQ(trace_wandering(start, seed).program.text(), program.text()) << seed;
      }
    }
  }
  EXPECT_GT(served, 5000);
}

TEST(Extent, FindsAnExtentAgainInACount) {
  Trace trace;
  const Extent batch = trace.variable("batch", 1);
  const Extent past = trace.variable("past", 3);
  const Extent tokens = trace.variable("tokens", 1);
  const Extent count = batch * past * 64 + batch * tokens * 64;
  EXPECT_TRUE(same(count / (batch * 64), tokens + past));
  EXPECT_TRUE(divides(8, count));
  EXPECT_FALSE(divides(4, past + tokens));
  EXPECT_FALSE(same(batch, tokens));
  EXPECT_TRUE(trace.program().checks.empty());
  EXPECT_EQ(formula(count), "64*batch*(past+tokens)");
}

TEST(Extent, LearnsFromAnEquationThatHolds) {
  Trace trace;
  const Extent total = trace.variable("total", 8);
  const Extent past = trace.variable("past", 5);
  const Extent tokens = trace.variable("tokens", 3);
  const Extent area = total * total;
  ASSERT_TRUE(total == past + tokens);
  EXPECT_TRUE(same(area, (past + tokens) * total));
  ASSERT_TRUE(total % 4 == 0);
  EXPECT_TRUE(divides(16, area));
  EXPECT_EQ(pin(area), 64);
  EXPECT_EQ(total.fixed(), 8);
}

TEST(Extent, APlanDoesNotServeShapesWhoseSizesOverflow) {
  Trace trace;
  const Extent side = trace.variable("side", 3);
  size_of(side * side * side);
  Shape values;
  EXPECT_TRUE(trace.program().evaluate(Shape{1 << 20}, values));
  EXPECT_FALSE(trace.program().evaluate(Shape{1 << 21}, values));
  EXPECT_THROW(side * INT64_MAX * 2, Error);
}

}  // namespace
}  // namespace embercl
