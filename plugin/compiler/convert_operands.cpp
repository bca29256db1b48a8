#include <map>
#include <utility>

#include "plugin/compiler/passes.hpp"

namespace embercl {

void convert_operands(PrimitiveGraph& graph, const Target& target) {
  Builder builder(graph, target);
  // Multiplies that read one operand share its copy.
  std::multimap<BufferId, std::pair<View, View>> copies;
  const auto copy_of = [&](const View& operand, DataType type) {
    const auto [first, last] = copies.equal_range(operand.buffer);
    for (auto made = first; made != last; ++made) {
      if (same(made->second.first, operand)) return made->second.second;
    }
    const View copy = builder.converted(operand, type);
    return copies.emplace(operand.buffer, std::pair(operand, copy))->second.second;
  };
  for (Primitive& primitive : std::exchange(graph.primitives, {})) {
    if (primitive.is_multiply()) {
      builder.start(primitive);
      for (View& operand : primitive.inputs) {
        const DataType type = builder.operand_type(operand);
        if (operand.type != type) operand = copy_of(operand, type);
      }
    }
    graph.primitives.push_back(std::move(primitive));
  }
}

}  // namespace embercl
