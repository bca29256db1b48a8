#include "plugin/partitioning/oversized.hpp"

#include <algorithm>

namespace embercl {
namespace {

// Zero where the shape is open. A double, because a declared shape may overflow an integer.
double declared_bytes(const Value& value) {
  if (value.constant) return double(value.constant->byte_size());
  if (!value.shape) return 0;
  auto bytes = double(type_size(value.type));
  for (const Dimension& dimension : *value.shape) {
    bytes *= double(std::max<int64_t>(dimension.extent, 0));
  }
  return bytes;
}

}  // namespace

std::vector<Refusal> find_oversized(const Graph& graph, int64_t max_allocation_bytes) {
  std::vector<bool> is_weight(graph.values.size());
  for (size_t id = 0; id < is_weight.size(); ++id) {
    is_weight[id] = graph.values[id].constant.has_value();
  }
  std::vector<bool> is_fed(graph.values.size());
  for (const ValueId id : graph.inputs) is_fed[id] = true;
  const auto is_too_large = [&](ValueId id) {
    return (is_weight[id] || is_fed[id]) &&
           declared_bytes(graph.values[id]) > double(max_allocation_bytes);
  };

  std::vector<Refusal> refusals;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    std::vector<ValueId> used = values_read(graph.nodes[index]);
    const bool folds = std::ranges::all_of(used, [&](ValueId id) { return bool(is_weight[id]); });
    std::vector<ValueId> outputs = graph.nodes[index].outputs;
    std::erase(outputs, no_value);
    for (const ValueId id : outputs) is_weight[id] = folds;
    used.insert(used.end(), outputs.begin(), outputs.end());

    const auto found = std::ranges::find_if(used, is_too_large);
    if (found == used.end()) continue;
    const Value& value = graph.values[*found];
    refusals.push_back(
        {index, sprint("\"{}\" has {:.0f} bytes, and the device's largest allocation is {}",
                       value.name, declared_bytes(value), max_allocation_bytes)});
    for (const ValueId id : outputs) is_fed[id] = true;
  }
  return refusals;
}

}  // namespace embercl
