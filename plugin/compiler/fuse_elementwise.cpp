// The passes on pairs go from the last primitive to the first. So a value that is used twice, as in
// GELU, has one reader by the time its writer is looked at.
#include <algorithm>
#include <iterator>
#include <utility>

#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// These keep a fused kernel within the 1,024 bytes of arguments that every device takes, and keep
// it quick to compile.
constexpr size_t max_fused_terms = 64;
constexpr int max_fused_argument_bytes = 320;

bool is_small(const Expr& expr) {
  const std::vector<const Term*> terms = terms_of(expr);
  int bytes = 0;
  for (const Term* term : terms) {
    if (term->op == Op::scalar) bytes += 8;
    if (term->op == Op::load) bytes += 16 + 4 * term->view.rank();
    if (term->op == Op::fetch || term->op == Op::require) bytes += 24;
  }
  return terms.size() <= max_fused_terms && bytes <= max_fused_argument_bytes;
}

// The one view through which the primitive reads the buffer, if it does so only by loads in `part`.
std::optional<View> only_view(const Primitive& reader, const Expr& part, BufferId buffer) {
  std::vector<View> views = views_read(reader);
  std::erase_if(views, [&](const View& view) { return view.buffer != buffer; });
  const auto loads = std::ranges::count_if(terms_of(part), [&](const Term* term) {
    return term->op == Op::load && same(term->view, views.front());
  });
  return size_t(loads) == views.size() ? std::optional(views.front()) : std::nullopt;
}

// Null when some load cannot be reindexed.
Expr reindex_loads(const Expr& expr, const View& from, const View& to) {
  bool possible = true;
  const Expr moved = change_loads(expr, [&](const View& view) {
    const std::optional<View> reindexed = reindex(view, from, to);
    possible = possible && reindexed.has_value();
    return reindexed.value_or(view);
  });
  return possible ? moved : Expr();
}

// Null when the result would be too large.
Expr substitute(const Expr& expr, BufferId buffer, const Expr& value) {
  const Expr merged = replace_leaves(expr, [&](const Term& leaf) {
    return leaf.op == Op::load && leaf.view.buffer == buffer ? value : Expr();
  });
  return is_small(merged) ? merged : Expr();
}

// Computes the map where `part` of the reader loads it.
bool inline_map(const Primitive& map, const Primitive& reader, Expr& part) {
  const std::optional<View> view = only_view(reader, part, map.output.buffer);
  if (!view || !reindex(map.output, map.output, *view)) return false;
  const Expr value = reindex_loads(map.tail, map.output, *view);
  const Expr merged = value ? substitute(part, view->buffer, value) : Expr();
  if (merged) part = merged;
  return bool(merged);
}

// Turns the map into the writer with a longer tail. It stays in the map's place in the order, where
// all of the map's other operands are ready.
bool extend_tail(const Primitive& writer, Primitive& map) {
  const std::optional<View> view = only_view(map, map.tail, writer.output.buffer);
  const std::optional<View> output =
      view ? reindex(map.output, *view, writer.output) : std::nullopt;
  const Expr tail = output ? reindex_loads(map.tail, *view, writer.output) : Expr();
  const Expr merged = tail ? substitute(tail, view->buffer, writer.tail) : Expr();
  if (!merged) return false;
  map = {writer.operation,     writer.inputs, writer.source,    merged,        *output,
         std::move(map.nodes), writer.origin, writer.in_halves, writer.in_tf32};
  return true;
}

// The writer with its rows divided into axes as the map reads them. Strides can then express a map
// that reorders parts of those axes, as a partition into windows does.
std::optional<Primitive> with_rows_as_read(Primitive writer, const Primitive& map) {
  const MatMul* product = writer.as<MatMul>();
  const Normalize* normalize = writer.as<Normalize>();
  const std::optional<View> view = only_view(map, map.tail, writer.output.buffer);
  if (!view || !is_row_major(writer.output) ||
      !(product != nullptr ? product->batch_rank == 0
                           : normalize != nullptr && normalize->column_rank == 1))
    return std::nullopt;
  Extents shape = permute(*view, memory_order(*view)).shape;
  if (shape.size() < 2 || !same(shape.back(), writer.output.extent(-1)) ||
      !same(view->count(), writer.output.count()))
    return std::nullopt;
  bool possible = true;
  const auto divided = [&](const View& whole) {
    shape.back() = whole.extent(-1);
    const std::optional<View> parts = try_reshape(whole, shape);
    possible = possible && parts.has_value();
    return parts.value_or(whole);
  };
  if (product != nullptr) writer.inputs[0] = divided(writer.inputs[0]);
  if (normalize != nullptr) writer.source = change_loads(writer.source, divided);
  writer.tail = change_loads(writer.tail, divided);
  writer.output = divided(writer.output);
  return possible ? std::optional(std::move(writer)) : std::nullopt;
}

// The part of the reader that takes what the writer puts into `whole`, with the writer's value.
std::optional<Primitive> reader_of_piece(Primitive reader, const View& whole,
                                         const Primitive& writer) {
  if (writer.as<Map>() == nullptr || writer.output.rank() != whole.rank()) return std::nullopt;
  const Axes order = inverse(memory_order(whole));
  const auto as_read = [&](const View& view) {
    return permute(permute(view, memory_order(writer.output)), order);
  };
  const View piece = as_read(writer.output);
  const auto differs = [&](int axis) { return !same(piece.shape[axis], whole.shape[axis]); };
  const Axes axes = all_axes(whole.rank());
  const auto axis = std::ranges::find_if(axes, differs);
  if (axis == axes.end() || !divides(whole.strides[*axis], piece.offset - whole.offset))
    return std::nullopt;
  const Extent start = (piece.offset - whole.offset) / whole.strides[*axis];
  const auto cut = [&](const View& view) { return slice(view, *axis, start, piece.shape[*axis]); };
  if (!same(cut(whole), piece)) return std::nullopt;
  reader.tail =
      substitute(change_loads(reader.tail, cut), whole.buffer, change_loads(writer.tail, as_read));
  reader.output = cut(reader.output);
  reader.nodes.insert(reader.nodes.begin(), writer.nodes.begin(), writer.nodes.end());
  return reader.tail ? std::optional(std::move(reader)) : std::nullopt;
}

// Empty unless the map can be done piece by piece, each with its writer.
std::vector<Primitive> in_pieces(const PrimitiveGraph& graph, const Primitive& map, BufferId buffer,
                                 std::span<const size_t> writers) {
  const std::optional<View> whole = only_view(map, map.tail, buffer);
  if (!whole || !is_dense(*whole) || !same(whole->count(), graph.buffers[buffer].count)) return {};
  // Whole tensors will lie in the concatenation, which then costs nothing.
  const auto copies_whole = [&](size_t writer) {
    const Primitive& copy = graph.primitives[writer];
    return is_plain_copy(copy, graph) &&
           same(copy.output.count(), graph.buffers[copy.tail->view.buffer].count);
  };
  if (std::ranges::all_of(writers, copies_whole)) return {};
  std::vector<Primitive> pieces;
  for (const size_t writer : writers) {
    std::optional<Primitive> piece = reader_of_piece(map, *whole, graph.primitives[writer]);
    if (!piece) return {};
    pieces.push_back(std::move(*piece));
  }
  return pieces;
}

template <class Rule>
void fuse_pairs(PrimitiveGraph& graph, const Rule& fuses) {
  Dataflow dataflow(graph);
  for (size_t writer = graph.primitives.size(); writer-- > 0;) {
    const std::optional<size_t> reader = dataflow.only_reader(writer);
    if (reader && fuses(graph.primitives[writer], graph.primitives[*reader]))
      dataflow.merge(writer, *reader);
  }
  dataflow.compact();
}

}  // namespace

void fuse_at_stores(PrimitiveGraph& graph) {
  const std::vector<bool> follows_inputs = find_what_follows_inputs(graph);
  fuse_pairs(graph, [&](const Primitive& writer, Primitive& reader) {
    if (reader.as<Map>() == nullptr) return false;
    if (writer.as<Map>() != nullptr)
      return inline_map(writer, reader, reader.tail) || extend_tail(writer, reader);
    // A map costs no more than reading its result. Other work should not be repeated in each run.
    if (follows_inputs[writer.output.buffer] != follows_inputs[reader.output.buffer]) return false;
    if (extend_tail(writer, reader)) return true;
    const std::optional<Primitive> divided = with_rows_as_read(writer, reader);
    return divided && extend_tail(*divided, reader);
  });
}

void fuse_at_concatenations(PrimitiveGraph& graph) {
  const Dataflow dataflow(graph);
  std::vector<std::vector<Primitive>> pieces(graph.primitives.size());
  const auto is_split = [&](size_t index) { return !pieces[index].empty(); };
  for (size_t reader = 0; reader < pieces.size(); ++reader) {
    const Primitive& map = graph.primitives[reader];
    if (map.as<Map>() == nullptr) continue;
    for (const BufferId buffer : buffers_read(map)) {
      const std::vector<size_t>& writers = dataflow.writers(buffer);
      if (is_split(reader) || writers.size() < 2 || dataflow.only_reader_of(buffer) != reader ||
          std::ranges::any_of(writers, is_split))
        continue;
      pieces[reader] = in_pieces(graph, map, buffer, writers);
    }
  }
  std::vector<Primitive> before = std::exchange(graph.primitives, {});
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (!is_split(i)) graph.primitives.push_back(std::move(before[i]));
    std::ranges::move(pieces[i], std::back_inserter(graph.primitives));
  }
  remove_dead_primitives(graph);
}

void fuse_at_loads(PrimitiveGraph& graph) {
  fuse_pairs(graph, [](const Primitive& writer, Primitive& reader) {
    if (writer.as<Map>() == nullptr) return false;
    const bool reads_each_once =
        reader.as<Reduce>() != nullptr || reader.as<Normalize>() != nullptr;
    return inline_map(writer, reader, reader.tail) ||
           (reads_each_once && inline_map(writer, reader, reader.source));
  });
}

}  // namespace embercl
