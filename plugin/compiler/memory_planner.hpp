// Places allocations in few blocks, so that those never in use together share memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugin/compiler/plan.hpp"

namespace embercl {

// Suits the widest vector of any kernel, and whole cache lines.
inline constexpr int64_t allocation_alignment = 256;

struct Lifetime {
  int64_t bytes = 0;
  size_t first_use = 0;
  size_t last_use = 0;  // Inclusive.
};

struct MemoryLayout {
  struct Place {
    uint32_t block = 0;
    uint64_t offset = 0;
  };
  std::vector<uint64_t> blocks;  // Sizes in bytes.
  std::vector<Place> places;     // One for each lifetime.
};

std::vector<Lifetime> arena_lifetimes(const Plan& plan, SizeValues values);

// No block grows past `max_block_bytes`, unless it holds one allocation alone.
MemoryLayout plan_memory(std::span<const Lifetime> lifetimes, int64_t max_block_bytes);

}  // namespace embercl
