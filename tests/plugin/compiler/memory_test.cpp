#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "plugin/compiler/memory_planner.hpp"
#include "tests/plugin/compiler/planning.hpp"

namespace embercl {
namespace {

uint64_t total_of(const std::vector<uint64_t>& blocks) {
  return std::accumulate(blocks.begin(), blocks.end(), uint64_t{0});
}

std::vector<Lifetime> random_lifetimes(std::mt19937& random) {
  std::vector<Lifetime> lifetimes(1 + random() % 60);
  for (Lifetime& lifetime : lifetimes) {
    lifetime.bytes = int64_t(random() % (random() % 4 == 0 ? 20000 : 1500));
    lifetime.first_use = random() % 30;
    lifetime.last_use = lifetime.first_use + random() % (random() % 4 == 0 ? 20 : 3);
  }
  return lifetimes;
}

TEST(MemoryPlanner, NoTwoLiveAllocationsOverlap) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::vector<Lifetime> lifetimes = random_lifetimes(random);
    const int64_t limit = std::array{0, 8192, 1 << 30}[seed % 3];
    const MemoryLayout layout = plan_memory(lifetimes, limit);
    for (size_t i = 0; i < lifetimes.size(); ++i) {
      const MemoryLayout::Place& a = layout.places[i];
      ASSERT_EQ(a.offset % allocation_alignment, 0U);
      ASSERT_LE(a.offset + lifetimes[i].bytes, layout.blocks.at(a.block));
      ASSERT_LE(int64_t(layout.blocks[a.block]), std::max(limit, lifetimes[i].bytes));
      for (size_t j = 0; j < i; ++j) {
        const MemoryLayout::Place& b = layout.places[j];
        const bool live_together = lifetimes[i].first_use <= lifetimes[j].last_use &&
                                   lifetimes[j].first_use <= lifetimes[i].last_use;
        const bool overlap = a.block == b.block && a.offset < b.offset + lifetimes[j].bytes &&
                             b.offset < a.offset + lifetimes[i].bytes;
        ASSERT_FALSE(live_together && overlap) << i << " and " << j;
      }
    }
  }
}

TEST(MemoryPlanner, AnEarlySmallAllocationLeavesNoHoleThatNothingFits) {
  const std::vector<Lifetime> lifetimes{{1024, 0, 1}, {1024, 1, 2}, {4096, 2, 3}};
  EXPECT_EQ(total_of(plan_memory(lifetimes, 1 << 30).blocks), 1024U + 4096);
}

TEST(MemoryPlanner, AChainOfLayersNeedsRoomForTwo) {
  TestGraph test;
  ValueId x = test.input({64, 16});
  for (int i = 0; i < 20; ++i) x = dense(test, x, 16, 16);
  test.output(x);
  const Plan plan = plan_of(test);
  EXPECT_EQ(report_plan(plan, plan.example).arena_bytes, 2U * 64 * 16 * sizeof(float));
}

TEST(Weights, OnlyTheWeightPlanHoldsTheirHostMemory) {
  TestGraph test;
  const ValueId scaled = test.node("Mul", {test.input({5, 30}), test.weight({})});
  test.output(test.node("Reshape", {dense(test, scaled, 30, 50), test.integers({-1})}));
  std::vector<std::weak_ptr<const void>> owners;
  for (const Value& value : test.graph.values) {
    if (value.constant) owners.push_back(value.constant->owner);
  }
  Compilation compilation = compile_graph(std::move(test.graph), gpu_target());
  EXPECT_FALSE(std::ranges::all_of(owners, &std::weak_ptr<const void>::expired));
  compilation.weight_plan = {};
  EXPECT_TRUE(std::ranges::all_of(owners, &std::weak_ptr<const void>::expired));
  EXPECT_EQ(sizes_at(compilation.planner->plan(test.inputs).outputs[0].shape, {}), Shape{250});
}

TEST(Weights, TheDeviceKeepsOneRepackedCopyForAllReaders) {
  for (const Precision precision : {Precision::f32, Precision::f16}) {
    TestGraph test;
    const ValueId weights = test.weight({32, 32, 3, 3});
    const ValueId first = test.node("Conv", {test.input({1, 32, 9, 9}), weights});
    test.output(test.node("Conv", {first, weights}));
    Target target = gpu_target();
    target.precision = precision;
    EXPECT_EQ(total_of(compile_graph(test.graph, target).weight_plan.weight_blocks),
              32U * 32 * 3 * 3 * (precision == Precision::f16 ? 2 : 4));
  }
}

}  // namespace
}  // namespace embercl
