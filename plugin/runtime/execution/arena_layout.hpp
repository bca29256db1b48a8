// Where a plan's arena tensors lie for one request.
#pragma once

#include <vector>

#include "plugin/compiler/memory_planner.hpp"
#include "plugin/runtime/device/surplus.hpp"

namespace embercl {

// Each tensor has room for the most that it has lately needed, so a new shape seldom moves any.
class ArenaLayout {
 public:
  enum class Change { none, grown, shrunk };

  // Call once for each run. Tensors may have moved unless this says none.
  Change fit(const Plan& plan, SizeValues values, bool is_new_shape);
  const MemoryLayout& layout() const { return layout_; }

 private:
  void lay_out(const Plan& plan);

  std::vector<Lifetime> rooms_;
  MemoryLayout layout_;
  uint64_t room_bytes_ = 0;  // Both are sums over the tensors.
  uint64_t needed_bytes_ = 0;
  Surplus surplus_;
};

}  // namespace embercl
