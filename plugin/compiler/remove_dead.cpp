// Drops the work whose results nothing needs, from a graph and from its primitives.
#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

void remove_dead_from(Body& body, std::vector<bool>& is_needed) {
  for (const ValueId output : body.outputs) is_needed[output] = true;
  std::vector<Node> kept;
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs,
                             [&](ValueId value) { return value != no_value && is_needed[value]; }))
      continue;
    edit_nested_bodies(*node, [&](Body& inner) { remove_dead_from(inner, is_needed); });
    for (const ValueId value : values_read(*node)) is_needed[value] = true;
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  body.nodes = std::move(kept);
}

}  // namespace

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> is_needed(graph.values.size());
  remove_dead_from(graph, is_needed);
}

void remove_dead_primitives(PrimitiveGraph& graph) {
  std::vector<bool> is_read(graph.buffers.size());
  std::vector<Primitive> kept;
  for (auto primitive = graph.primitives.rbegin(); primitive != graph.primitives.rend();
       ++primitive) {
    const BufferId buffer = primitive->output.buffer;
    if (!is_read[buffer] && graph.buffers[buffer].role == Buffer::Role::temporary) continue;
    for (const BufferId read : buffers_read(*primitive)) is_read[read] = true;
    kept.push_back(std::move(*primitive));
  }
  std::ranges::reverse(kept);
  graph.primitives = std::move(kept);
}

}  // namespace embercl
