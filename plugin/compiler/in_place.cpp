#include "plugin/compiler/in_place.hpp"

#include <map>

namespace embercl {
namespace {

// The cache that the map copies, as it lies, to an output.
std::optional<BufferId> passed_cache(const PrimitiveGraph& graph, const Primitive& primitive) {
  if (primitive.as<Map>() == nullptr) return std::nullopt;
  const Expr& kept = primitive.tail;
  const BufferId cache = kept->view.buffer;
  if (kept->op != Op::load || cache < 0 || !graph.buffers[cache].live) return std::nullopt;
  View stored = primitive.output;
  stored.buffer = cache;
  const Buffer& output = graph.buffers[primitive.output.buffer];
  const bool passes = output.role == Buffer::Role::output &&
                      same(output.count, graph.buffers[cache].count) && same(kept->view, stored);
  return passes ? std::optional(cache) : std::nullopt;
}

}  // namespace

void find_in_place(const PrimitiveGraph& graph, std::span<PlanOutput> outputs) {
  // Each side of a pair must be all that the other meets, besides the new rows.
  std::vector<int> uses(graph.buffers.size());
  std::map<std::pair<BufferId, BufferId>, int> passes;
  for (const Primitive& primitive : graph.primitives) {
    const BufferId written = primitive.output.buffer;
    if (primitive.as<Append>() == nullptr) ++uses[written];
    for (const BufferId read : buffers_read(primitive)) {
      if (read >= 0 && graph.buffers[read].live) ++uses[read];
    }
    if (const auto cache = passed_cache(graph, primitive)) ++passes[{*cache, written}];
  }
  for (const auto& [pair, count] : passes) {
    const Buffer& input = graph.buffers[pair.first];
    if (uses[pair.first] != count || uses[pair.second] != count || !input.live) continue;
    outputs[graph.buffers[pair.second].index].in_place = {
        input.index, size_of(input.live->segments),
        size_of(input.live->count * type_size(input.type))};
  }
}

std::optional<size_t> copied_output(const PrimitiveGraph& graph, const Primitive& primitive) {
  if (!passed_cache(graph, primitive)) return std::nullopt;
  return graph.buffers[primitive.output.buffer].index;
}

}  // namespace embercl
