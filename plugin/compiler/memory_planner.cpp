#include "plugin/compiler/memory_planner.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace embercl {
namespace {

// Hands out the smallest gap that fits, and grows at the end when there is none.
class Block {
 public:
  int64_t size() const { return size_; }

  std::optional<int64_t> take(int64_t bytes, int64_t max_size) {
    if (const auto best = by_size_.lower_bound({bytes, 0}); best != by_size_.end()) {
      const auto [gap, offset] = *best;
      remove_gap(offset);
      if (gap > bytes) add_gap(offset + bytes, gap - bytes);
      return offset;
    }
    const bool ends_in_gap =
        !by_offset_.empty() && by_offset_.rbegin()->first + by_offset_.rbegin()->second == size_;
    const int64_t offset = ends_in_gap ? by_offset_.rbegin()->first : size_;
    if (offset + bytes > max_size) return std::nullopt;
    if (ends_in_gap) remove_gap(offset);
    size_ = offset + bytes;
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      if (--before; before->first + before->second == offset) {
        offset = before->first;
        bytes += remove_gap(offset);
      }
    }
    add_gap(offset, bytes);
  }

 private:
  void add_gap(int64_t offset, int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  int64_t remove_gap(int64_t offset) {
    const int64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  int64_t size_ = 0;
  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

int64_t aligned_bytes(const Lifetime& lifetime) {
  return round_up(std::max<int64_t>(lifetime.bytes, 1), allocation_alignment);
}

// As an allocator would while the plan runs.
MemoryLayout place_in_order_of_use(std::span<const Lifetime> lifetimes, int64_t max_block_bytes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return lifetimes[i].first_use; });
  const auto rounded = [&](size_t i) { return aligned_bytes(lifetimes[i]); };

  MemoryLayout layout{{}, std::vector<MemoryLayout::Place>(lifetimes.size())};
  std::map<uint32_t, Block> shared;    // By index among all blocks.
  std::multimap<size_t, size_t> live;  // By last use.
  for (const size_t i : order) {
    while (!live.empty() && live.begin()->first < lifetimes[i].first_use) {
      const size_t ended = live.extract(live.begin()).mapped();
      shared.at(layout.places[ended].block)
          .release(int64_t(layout.places[ended].offset), rounded(ended));
    }
    MemoryLayout::Place& location = layout.places[i];
    location = {uint32_t(layout.blocks.size()), 0};
    if (rounded(i) > max_block_bytes) {
      layout.blocks.push_back(lifetimes[i].bytes);
      continue;
    }
    for (auto block = shared.begin();; ++block) {
      if (block == shared.end()) {
        block = shared.emplace(location.block, Block()).first;
        layout.blocks.push_back(0);
      }
      if (const std::optional<int64_t> offset = block->second.take(rounded(i), max_block_bytes)) {
        location = {block->first, uint64_t(*offset)};
        layout.blocks[block->first] = block->second.size();
        break;
      }
    }
    live.emplace(lifetimes[i].last_use, i);
  }
  return layout;
}

// In one block, each at the lowest offset that is free for its whole life. Takes quadratic time.
MemoryLayout place_largest_first(std::span<const Lifetime> lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return lifetimes[i].bytes; });

  MemoryLayout layout{{0}, std::vector<MemoryLayout::Place>(lifetimes.size())};
  const auto offset_of = [&](size_t i) { return layout.places[i].offset; };
  std::vector<size_t> placed;  // By offset.
  for (const size_t i : order) {
    const uint64_t bytes = aligned_bytes(lifetimes[i]);
    uint64_t offset = 0;
    for (const size_t other : placed) {
      if (offset_of(other) >= offset + bytes) break;
      if (lifetimes[other].first_use <= lifetimes[i].last_use &&
          lifetimes[i].first_use <= lifetimes[other].last_use) {
        offset = std::max<uint64_t>(offset, offset_of(other) + aligned_bytes(lifetimes[other]));
      }
    }
    layout.places[i] = {0, offset};
    layout.blocks[0] = std::max(layout.blocks[0], offset + bytes);
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), i);
  }
  return layout;
}

}  // namespace

std::vector<Lifetime> arena_lifetimes(const Plan& plan, SizeValues values) {
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(plan.arena.size());
  for (const auto& [bytes, first_use, last_use] : plan.arena)
    lifetimes.push_back({bytes.at(values), first_use, last_use});
  return lifetimes;
}

MemoryLayout plan_memory(std::span<const Lifetime> lifetimes, int64_t max_block_bytes) {
  constexpr size_t most_for_quadratic_time = 512;
  MemoryLayout layout = place_in_order_of_use(lifetimes, max_block_bytes);
  if (layout.blocks.size() == 1 && lifetimes.size() <= most_for_quadratic_time) {
    MemoryLayout packed = place_largest_first(lifetimes);
    if (packed.blocks[0] < layout.blocks[0]) return packed;
  }
  return layout;
}

}  // namespace embercl
