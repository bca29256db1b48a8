#include "kernel_selector/families/selection.hpp"

#include <algorithm>
#include <bit>

#include "kernel_selector/families/families.hpp"

namespace embercl {

Selection select_kernel(const Primitive& primitive, const Target& target) {
  return std::visit([&](const auto& operation) { return select_for(operation, primitive, target); },
                    primitive.operation);
}

int64_t group_size_for(const DeviceFacts& device, int64_t on_gpu) {
  const int64_t wanted = device.is_cpu ? std::min<int64_t>(on_gpu, 64) : on_gpu;
  return int64_t(std::bit_floor(uint64_t(std::min(wanted, device.max_work_group_size))));
}

int natural_width(DataType type) { return type_size(type) <= 2 ? 8 : 4; }

size_t choose_name(Selection& selection, std::string problem, std::vector<std::string> candidates,
                   const Target& target) {
  auto tuned = target.tuning.find(problem);
  if (tuned == target.tuning.end()) tuned = target.tuning.find("*");
  const auto named = tuned == target.tuning.end() ? candidates.end()
                                                  : std::ranges::find(candidates, tuned->second);
  const size_t index = named == candidates.end() ? 0 : named - candidates.begin();
  selection.problem = std::move(problem);
  selection.variant = candidates.at(index);
  selection.candidates = std::move(candidates);
  return index;
}

}  // namespace embercl
