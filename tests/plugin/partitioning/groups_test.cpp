#include "plugin/partitioning/groups.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace embercl {
namespace {

// Value 0 is an input, value 1 a constant, and node i makes value i + 2.
struct Split {
  static constexpr int input = -2;
  static constexpr int constant = -1;

  Split() {
    graph.inputs = {graph.add_value({"input"})};
    graph.add_constant("constant", Tensor::from_values<float>(DataType::f32, {}, {1}));
  }

  int add(bool is_claimed, const std::vector<int>& producers) {
    Node node{.op = "Sum", .outputs = {graph.add_value({})}};
    for (const int producer : producers) node.inputs.push_back(producer + 2);
    graph.nodes.push_back(std::move(node));
    claimed.push_back(is_claimed);
    return int(graph.nodes.size()) - 1;
  }

  std::vector<NodeGroup> groups() const { return form_groups(graph, claimed); }

  Graph graph;
  std::vector<bool> claimed;
};

// Runs whatever has its inputs, a group only as a whole, until nothing more can run.
bool can_be_scheduled(const Split& split) {
  std::vector<NodeGroup> units = split.groups();
  for (size_t node = 0; node < split.claimed.size(); ++node) {
    if (!split.claimed[node]) units.push_back({node});
  }
  std::set<ValueId> ready = {0, 1};
  const auto run = [&](const NodeGroup& unit) {
    std::set<ValueId> after = ready;
    for (const size_t node : unit) {
      for (const ValueId value : split.graph.nodes[node].inputs) {
        if (!after.contains(value)) return false;
      }
      if (!after.insert(split.graph.nodes[node].outputs[0]).second) return false;
    }
    ready = std::move(after);
    return true;
  };
  while (std::erase_if(units, run) > 0) {
  }
  return units.empty() && ready.size() == split.graph.values.size();
}

// No two claimed stretches of one path can share a group.
size_t most_stretches_on_a_path(const Split& split) {
  std::vector<size_t> stretches;
  for (size_t node = 0; node < split.claimed.size(); ++node) {
    size_t most = split.claimed[node] ? 1 : 0;
    for (const ValueId value : split.graph.nodes[node].inputs) {
      if (value < 2) continue;
      const bool begins_stretch = split.claimed[node] && !split.claimed[value - 2];
      most = std::max(most, stretches[value - 2] + (begins_stretch ? 1 : 0));
    }
    stretches.push_back(most);
  }
  return std::ranges::max(stretches);
}

TEST(Groups, AHostNodeOnOneArmOfADiamondSplitsIt) {
  Split split;
  const int top = split.add(true, {Split::input});
  split.add(true, {top, split.add(false, {top})});
  EXPECT_EQ(split.groups(), (std::vector<NodeGroup>{{0}, {2}}));
}

TEST(Groups, AHostNodeOffEveryPathSplitsNothing) {
  Split split;
  const int top = split.add(true, {Split::input});
  split.add(true, {top, split.add(false, {Split::input})});
  EXPECT_EQ(split.groups(), (std::vector<NodeGroup>{{0, 2}}));
}

TEST(Groups, WorkOnWeightsJoinsItsReader) {
  Split split;
  const int weights = split.add(true, {Split::constant});
  const int host = split.add(false, {split.add(true, {Split::input})});
  split.add(true, {host, weights});
  EXPECT_EQ(split.groups(), (std::vector<NodeGroup>{{1}, {0, 3}}));
}

TEST(Groups, AValueThatANestedBodyReadsIsADependency) {
  Split split;
  const int top = split.add(true, {Split::input});
  const int host = split.add(false, {Split::input});
  split.graph.nodes[host].attributes["body"] = std::make_shared<Body>(Body{.outputs = {top + 2}});
  split.add(true, {host});
  EXPECT_EQ(split.groups(), (std::vector<NodeGroup>{{0}, {2}}));
}

TEST(Groups, RandomGraphsGetTheFewestGroupsAndNoCycle) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    Split split;
    for (int node = 0; node < 24; ++node) {
      const auto earlier = [&] { return int(random() % (node + 2)) - 2; };
      split.add(random() % 4 != 0, {earlier(), earlier()});
    }
    ASSERT_TRUE(can_be_scheduled(split)) << "trial " << trial;
    ASSERT_EQ(split.groups().size(), most_stretches_on_a_path(split)) << "trial " << trial;
  }
}

// A method that is quadratic in the nodes or in the groups would not finish.
TEST(Groups, ABoundaryNamesEachValueOnceAndNoConstant) {
  Split split;
  const int inner = split.add(true, {Split::input, Split::input, Split::constant});
  const int shared = split.add(true, {inner});
  const int detour = split.add(false, {shared, shared});
  const int last = split.add(true, {shared, detour});
  split.graph.outputs = {last + 2};
  const std::vector<GroupBoundary> boundaries = find_boundaries(split.graph, split.groups());
  ASSERT_EQ(boundaries.size(), 2U);
  EXPECT_EQ(boundaries[0].inputs, split.graph.inputs);
  EXPECT_EQ(boundaries[0].outputs, std::vector<ValueId>{shared + 2});
  EXPECT_EQ(boundaries[1].inputs, (std::vector<ValueId>{shared + 2, detour + 2}));
  EXPECT_EQ(boundaries[1].outputs, split.graph.outputs);
}

TEST(Groups, ALongAlternatingChainIsSplitQuickly) {
  Split split;
  int last = Split::input;
  for (int node = 0; node < 200'000; ++node) last = split.add(node % 2 == 0, {last});
  EXPECT_EQ(split.groups().size(), 100'000U);
}

}  // namespace
}  // namespace embercl
