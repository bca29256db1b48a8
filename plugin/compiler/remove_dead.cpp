// Drops the work whose results nothing needs, from a graph and from its primitives.
#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> is_needed(graph.values.size());
  for (const ValueId output : graph.outputs) is_needed[output] = true;
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs,
                             [&](ValueId value) { return value != no_value && is_needed[value]; }))
      continue;
    for (const ValueId value : values_read(*node)) is_needed[value] = true;
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

void remove_dead_primitives(PrimitiveGraph& graph) {
  std::vector<bool> is_read(graph.buffers.size());
  std::vector<Primitive> kept;
  for (auto primitive = graph.primitives.rbegin(); primitive != graph.primitives.rend();
       ++primitive) {
    const BufferId buffer = primitive->output.buffer;
    if (!is_read[buffer] && graph.buffers[buffer].role == Buffer::Role::temporary) continue;
    for (const View& view : views_read(*primitive)) is_read[view.buffer] = true;
    kept.push_back(std::move(*primitive));
  }
  std::ranges::reverse(kept);
  graph.primitives = std::move(kept);
}

}  // namespace embercl
