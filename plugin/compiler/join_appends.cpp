// For one token, a single launch rotates the query and the key, appends the key and the value, and
// attends. For more, the two Appends share one.
#include <algorithm>
#include <utility>

#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/writer/expr_writer.hpp"
#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// For a kernel's own arguments, and for what alignment adds.
constexpr int64_t append_argument_bytes = 192;
constexpr int64_t attention_argument_bytes = 448;

int64_t argument_bytes(const Primitive& primitive) {
  const Append* append = primitive.as<Append>();
  const int rank = primitive.output.rank();
  return most_source_bytes(primitive.source, append != nullptr ? int(append->added.size()) : rank) +
         most_tail_bytes(primitive.tail, rank);
}

// Whether both views have the same elements in row-major order.
bool read_alike(const View& a, const View& b) {
  const std::optional<View> reshaped =
      same(a.count(), b.count()) ? try_reshape(a, b.shape) : std::nullopt;
  if (!reshaped || a.buffer != b.buffer || !same(a.offset, b.offset)) return false;
  return std::ranges::all_of(all_axes(b.rank()), [&](int axis) {
    return same(b.shape[axis], 1) || same(reshaped->strides[axis], b.strides[axis]);
  });
}

// Whether the operand is the cache, repeated for the heads that share it.
bool is_operand(View operand, const View& cache) {
  for (int axis = cache.rank() - 2; axis < operand.rank() - 2; ++axis) {
    if (same(operand.strides[axis], 0)) operand.shape[axis] = 1;
  }
  return same(operand.extent(-2), cache.extent(-2)) && read_alike(operand, cache);
}

class AppendJoining {
 public:
  AppendJoining(PrimitiveGraph& graph, const DeviceFacts& device)
      : primitives_(graph.primitives), device_(device), dataflow_(graph) {}

  void run() {
    for (size_t i = 0; i < primitives_.size(); ++i) {
      if (primitives_[i].as<Append>() != nullptr) inline_source(i);
    }
    std::vector<std::vector<Primitive>> for_one_token(primitives_.size());
    for (size_t i = 0; i + 1 < primitives_.size(); ++i) {
      if (!are_alike(primitives_[i], primitives_[i + 1])) continue;
      const int64_t bytes = argument_bytes(primitives_[i]) + argument_bytes(primitives_[i + 1]);
      primitives_[++i].joins_previous = append_argument_bytes + bytes <= device_.max_argument_bytes;
      if (i + 1 < primitives_.size()) for_one_token[i + 1] = with_attention(i + 1, bytes);
    }
    std::vector<Primitive> before = std::exchange(primitives_, {});
    for (size_t i = 0; i < before.size(); ++i) {
      if (!same(before[i].is_active, 0)) primitives_.push_back(std::move(before[i]));
      std::ranges::move(for_one_token[i], std::back_inserter(primitives_));
    }
  }

 private:
  // The map that writes just what the reader takes through `view`, in the same order.
  Primitive* map_of(size_t reader, const View& view) {
    const std::optional<size_t> index = dataflow_.only_writer(reader, view);
    if (!index || std::ranges::count(buffers_read(primitives_[reader]), view.buffer) != 1)
      return nullptr;
    Primitive& map = primitives_[*index];
    const bool suits = map.as<Map>() != nullptr && same(map.is_active, 1) &&
                       map.watch == HalfWatch::none && read_alike(map.output, view);
    return suits ? &map : nullptr;
  }

  void inline_source(size_t index) {
    Primitive& append = primitives_[index];
    Primitive* map = append.source->op == Op::load ? map_of(index, append.source->view) : nullptr;
    if (map == nullptr) return;
    append.operation = Append{map->output.shape};
    append.source = map->tail;
    map->is_active = 0;
  }

  static bool are_alike(const Primitive& keys, const Primitive& values) {
    return keys.as<Append>() != nullptr && values.as<Append>() != nullptr &&
           same(keys.inputs[0], values.inputs[0]) && same(keys.output.shape, values.output.shape) &&
           same(element_count(keys.as<Append>()->added), element_count(values.as<Append>()->added));
  }

  // The two Appends before the primitive and itself, if it is their Attention and all can join.
  std::vector<Primitive> with_attention(size_t index, int64_t append_bytes) {
    const std::span<Primitive> parts(&primitives_[index - 2], 3);
    const Primitive& attention = parts[2];
    if (attention.as<Attention>() == nullptr || !takes_appends(attention, device_)) return {};
    const Extent tokens = attention.output.extent(-2);
    const View& cache = parts[0].output;
    const Extent added = parts[0].inputs[0].count() * tokens * cache.extent(-1);
    if (tokens.fixed().value_or(1) > 1 || !same(element_count(parts[0].as<Append>()->added), added))
      return {};
    for (size_t i = 0; i < 2; ++i) {
      const BufferId buffer = parts[i].output.buffer;
      if (!is_operand(attention.inputs[i + 1], parts[i].output) ||
          parts[i].watch != HalfWatch::none ||
          std::ranges::count(buffers_read(attention), buffer) != 1)
        return {};
    }
    Primitive* queries = map_of(index, attention.inputs[0]);
    const int64_t bytes = attention_argument_bytes + append_bytes + argument_bytes(attention) +
                          (queries != nullptr ? argument_bytes(*queries) : 0);
    if (bytes > device_.max_argument_bytes) return {};

    std::vector<Primitive> joined(parts.begin(), parts.end());
    const Extent is_one = truth_of_less(tokens, 2);
    for (size_t i = 0; i < joined.size(); ++i) {
      joined[i].joins_previous = i > 0;
      joined[i].is_active = is_one;
      parts[i].is_active = 1 - is_one;
    }
    if (queries != nullptr) {
      joined[2].prologue = std::make_shared<const Primitive>(*queries);
      queries->is_active = 1 - is_one;
    }
    return joined;
  }

  std::vector<Primitive>& primitives_;
  const DeviceFacts& device_;
  const Dataflow dataflow_;
};

}  // namespace

void join_appends(PrimitiveGraph& graph, const Target& target) {
  const auto appends = [](const Primitive& primitive) { return primitive.as<Append>() != nullptr; };
  if (std::ranges::any_of(graph.primitives, appends)) AppendJoining(graph, target.device).run();
}

}  // namespace embercl
