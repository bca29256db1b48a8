// Decides when memory that grew for a burst goes back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace embercl {

// Memory goes back once this many runs in a row have done without it. A service that comes back to
// its large sizes sooner never allocates, and any other pays for an allocation over so many runs.
inline constexpr uint32_t runs_before_giving_back = 512;

// Watches one block.
class Surplus {
 public:
  // Call once for each run. When the block should shrink, gives the most that those runs needed.
  std::optional<uint64_t> note_run(uint64_t held, uint64_t needed) {
    if (needed > held / 2 || held < least_bytes) {
      *this = {};
      return std::nullopt;
    }
    const uint64_t peak = peak_ = std::max(peak_, needed);
    if (++runs_ < runs_before_giving_back) return std::nullopt;
    *this = {};
    return peak;
  }

 private:
  static constexpr uint64_t least_bytes = 1 << 20;  // A smaller block is not worth the work.

  uint32_t runs_ = 0;
  uint64_t peak_ = 0;
};

}  // namespace embercl
