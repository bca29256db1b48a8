#include "plugin/compiler/dataflow.hpp"

#include <algorithm>
#include <numeric>

namespace embercl {

Dataflow::Dataflow(PrimitiveGraph& graph)
    : graph_(graph),
      readers_(graph.buffers.size()),
      writers_(graph.buffers.size()),
      merged_into_(graph.primitives.size()) {
  std::iota(merged_into_.begin(), merged_into_.end(), 0);
  for (size_t i = 0; i < graph.primitives.size(); ++i) {
    writers_[graph.primitives[i].output.buffer].push_back(i);
    for (const BufferId read : buffers_read(graph.primitives[i])) readers_[read].push_back(i);
  }
}

size_t Dataflow::owner(size_t index) const {
  while (is_merged(index)) index = merged_into_[index];
  return index;
}

std::optional<size_t> Dataflow::only_reader(size_t writer) const {
  const BufferId buffer = graph_.primitives[writer].output.buffer;
  return writers_[buffer].size() == 1 ? only_reader_of(buffer) : std::nullopt;
}

std::optional<size_t> Dataflow::only_reader_of(BufferId buffer) const {
  const std::vector<size_t>& readers = readers_[buffer];
  if (graph_.buffers[buffer].role != Buffer::Role::temporary || readers.empty())
    return std::nullopt;
  const size_t reader = owner(readers.front());
  const bool alone =
      std::ranges::all_of(readers, [&](size_t other) { return owner(other) == reader; });
  return alone ? std::optional(reader) : std::nullopt;
}

std::optional<size_t> Dataflow::only_writer(size_t reader, const View& view) const {
  if (writers_[view.buffer].size() != 1) return std::nullopt;
  const size_t writer = owner(writers_[view.buffer].front());
  return only_reader(writer) == reader ? std::optional(writer) : std::nullopt;
}

void Dataflow::merge(size_t from, size_t into) {
  merged_into_[from] = into;
  std::vector<std::string>& nodes = graph_.primitives[into].nodes;
  std::vector<std::string> all = std::move(graph_.primitives[from].nodes);
  for (std::string& node : nodes) {
    if (all.empty() || all.back() != node) all.push_back(std::move(node));
  }
  nodes = std::move(all);
}

void Dataflow::compact() {
  std::vector<Primitive> kept;
  for (size_t i = 0; i < graph_.primitives.size(); ++i) {
    if (!is_merged(i)) kept.push_back(std::move(graph_.primitives[i]));
  }
  graph_.primitives = std::move(kept);
}

std::vector<bool> find_what_follows_inputs(const PrimitiveGraph& graph) {
  std::vector<bool> follows;
  follows.reserve(graph.buffers.size());
  for (const Buffer& buffer : graph.buffers) {
    follows.push_back(buffer.role == Buffer::Role::input ||
                      (buffer.open && buffer.open->follows_run));
  }
  for (const Primitive& primitive : graph.primitives) {
    for (const BufferId read : buffers_read(primitive)) {
      if (follows[read]) follows[primitive.output.buffer] = true;
    }
  }
  return follows;
}

bool is_plain_copy(const Primitive& primitive, const PrimitiveGraph& graph) {
  const View& from = primitive.tail->view;
  return primitive.as<Map>() != nullptr && primitive.tail->op == Op::load && from.buffer >= 0 &&
         graph.buffers[from.buffer].role == Buffer::Role::temporary &&
         from.type == primitive.output.type && primitive.watch == HalfWatch::none &&
         same(primitive.is_active, 1) && !repeats_elements(from);
}

std::optional<View> reindex(const View& view, const View& from, const View& to) {
  if (!same(from.count(), to.count()) || !same(from.offset, to.offset) || !is_dense(from) ||
      !is_dense(to))
    return std::nullopt;
  const Axes order = memory_order(to);
  const std::optional<View> reshaped =
      try_reshape(permute(view, memory_order(from)), permute(to, order).shape);
  return reshaped ? std::optional(permute(*reshaped, inverse(order))) : std::nullopt;
}

}  // namespace embercl
