#include "plugin/runtime/execution/arena_layout.hpp"

#include <algorithm>

namespace embercl {

ArenaLayout::Change ArenaLayout::fit(const Plan& plan, SizeValues values, bool is_new_shape) {
  // Where no tensors share a block, each has exactly its size.
  bool is_exact = rooms_.size() != plan.arena.size();
  bool fits = true;
  if (is_new_shape || is_exact) {
    needed_bytes_ = 0;
    for (size_t i = 0; i < plan.arena.size(); ++i) {
      const int64_t bytes = plan.arena[i].bytes.at(values);
      needed_bytes_ += bytes;
      is_exact = is_exact || (plan.max_block_bytes == 0 && bytes != rooms_[i].bytes);
      fits = fits && (is_exact || bytes <= rooms_[i].bytes);
    }
  }
  const bool shrinks = surplus_.note_run(room_bytes_, needed_bytes_).has_value();
  if (is_exact || shrinks) {
    rooms_ = arena_lifetimes(plan, values);
  } else if (fits) {
    return Change::none;
  } else {
    // Shapes that creep up, as in text generation, should not move the tensors at every run.
    // One that leaps may need all the memory there is.
    for (size_t i = 0; i < rooms_.size(); ++i) {
      const Size size = plan.arena[i].bytes;
      const int64_t bytes = size.at(values);
      const int64_t spare = size.is_fixed() ? 0 : std::min(bytes, rooms_[i].bytes) / 4;
      const int64_t ample = std::min(bytes + spare, plan.max_block_bytes);
      rooms_[i].bytes = std::max({rooms_[i].bytes, bytes, ample});
    }
  }
  lay_out(plan);
  return shrinks ? Change::shrunk : Change::grown;
}

void ArenaLayout::lay_out(const Plan& plan) {
  layout_ = plan_memory(rooms_, plan.max_block_bytes);
  room_bytes_ = 0;
  for (const Lifetime& room : rooms_) room_bytes_ += room.bytes;
}

}  // namespace embercl
