#include "kernel_selector/families/selection.hpp"

#include <algorithm>
#include <bit>

#include "kernel_selector/families/families.hpp"

namespace embercl {

namespace {

std::vector<Selection> select_by_operation(std::span<const Primitive> primitives,
                                           const Target& target) {
  const Primitive& last = primitives.back();
  if (primitives.size() == 1) {
    return std::visit(
        [&](const auto& operation) -> std::vector<Selection> {
          return {select_for(operation, last, target)};
        },
        last.operation);
  }
  if (last.as<Map>() != nullptr) return {select_for_maps(primitives, target)};
  if (last.as<Append>() != nullptr) return {select_for_appends(primitives, target)};
  return {select_for_appending(primitives.first(2), last, target)};
}

}  // namespace

std::vector<Selection> select_kernels(std::span<const Primitive> primitives, const Target& target) {
  const Primitive& primitive = primitives.front();
  std::vector<Selection> selections = select_by_operation(primitives, target);
  for (Selection& selection : selections) {
    selection.is_active *= primitive.is_active;
    selection.scratch_bytes *= selection.is_active;
    for (Dispatch& dispatch : selection.dispatches) dispatch.groups *= selection.is_active;
  }
  return selections;
}

int64_t group_size_for(const DeviceFacts& device, int64_t wanted) {
  return int64_t(std::bit_floor(
      uint64_t(std::min({wanted, profile_of(device).largest_group, device.max_work_group_size}))));
}

int natural_width(DataType type) { return type_size(type) <= 2 ? 8 : 4; }

}  // namespace embercl
