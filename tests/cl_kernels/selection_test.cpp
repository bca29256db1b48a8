// The kernels behind outputs whose extents the device computes.
#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <set>

#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

std::vector<double> whole_numbers(int64_t count, unsigned below) {
  std::mt19937 random(below);
  std::vector<double> numbers(count);
  for (double& number : numbers) number = double(random() % below);
  return numbers;
}

Shape integers_in(const Tensor& tensor) {
  Shape integers;
  for (int64_t i = 0; i < tensor.count(); ++i) integers.push_back(tensor.integer_at(i));
  return integers;
}

// For boxes of 4 by 4, which start at (corners[2 i], corners[2 i + 1]).
Shape greedy_choice(const std::vector<double>& corners, std::span<const double> scores,
                    double least_score, size_t most) {
  Shape order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t box) { return scores[box]; });
  Shape kept;
  for (const int64_t box : order) {
    const auto covers = [&](int64_t other) {
      const auto side = [&](int axis) {
        return std::max(4 - std::abs(corners[2 * box + axis] - corners[2 * other + axis]), 0.0);
      };
      return side(0) * side(1) / (32 - side(0) * side(1)) > 0.125;
    };
    if (scores[box] > least_score && kept.size() < most && std::ranges::none_of(kept, covers))
      kept.push_back(box);
  }
  return kept;
}

TEST_P(KernelTest, ListsNonZerosWithOneOrSeveralGroups) {
  if (is_half()) GTEST_SKIP() << "The kernel is the same.";
  for (const int64_t count : {1, 70, 4200}) {
    const std::vector<double> values = whole_numbers(count, 3);
    Shape expected;
    for (int64_t i = 0; i < count; ++i) {
      if (values[i] != 0) expected.push_back(i);
    }
    TestGraph test;
    test.output(test.node("NonZero", {test.input(tensor_of(DataType::f32, {count}, values))}));
    EXPECT_EQ(integers_in(first_output_of(test)), expected) << count;
  }
}

TEST_P(KernelTest, SortsSlicesInSeveralPasses) {
  const std::vector<double> values = whole_numbers(int64_t{70} * 3, 3);
  std::set<std::array<double, 3>> distinct;
  for (size_t i = 0; i < values.size(); i += 3)
    distinct.insert({values[i], values[i + 1], values[i + 2]});
  Shape expected;
  for (const auto& row : distinct) expected.insert(expected.end(), row.begin(), row.end());
  TestGraph test;
  const ValueId rows = test.input(tensor_of(stored_type(), {70, 3}, values));
  test.output(test.node("Unique", {rows}, {{"axis", int64_t{0}}}));
  EXPECT_EQ(integers_in(first_output_of(test)), expected);
}

TEST_P(KernelTest, SuppressesBoxesInTilesAndSections) {
  const int64_t count = is_half() ? 70 : is_simulated() ? 560 : 3000;
  const std::vector<double> corners = whole_numbers(2 * count, is_simulated() ? 24 : 90);
  std::vector<double> boxes;
  for (size_t i = 0; i < corners.size(); i += 2)
    boxes.insert(boxes.end(), {corners[i], corners[i + 1] + 4, corners[i] + 4, corners[i + 1]});
  // The second class has few candidates.
  std::vector<double> scores = whole_numbers(2 * count, 100);
  for (double& score : std::span(scores).subspan(count)) score -= 90;
  constexpr int64_t most = 500;
  Shape expected;
  for (const int64_t kind : {0, 1}) {
    for (const int64_t box :
         greedy_choice(corners, std::span(scores).subspan(kind * count, count), 1, most))
      expected.insert(expected.end(), {0, kind, box});
  }
  TestGraph test;
  test.output(
      test.node("NonMaxSuppression", {test.input(tensor_of(stored_type(), {1, count, 4}, boxes)),
                                      test.input(tensor_of(stored_type(), {1, 2, count}, scores)),
                                      test.integers({most}), test.number(0.125), test.number(1)}));
  EXPECT_EQ(integers_in(first_output_of(test)), expected);
}

}  // namespace
}  // namespace embercl
