#include <utility>

#include "kernel_selector/families/operand_layout.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// A reduction can be cut only along its first axis, so that should be as long as it can be.
void merge_reduced_axes(Primitive& primitive) {
  const Extents& reduced = primitive.as<Reduce>()->reduced;
  if (reduced.size() < 2) return;
  Extents shape = primitive.output.shape;
  shape.push_back(element_count(reduced));
  bool merges = true;
  const Expr source = change_loads(primitive.source, [&](const View& view) {
    const std::optional<View> merged = try_reshape(view, shape);
    merges = merges && merged.has_value();
    return merged.value_or(view);
  });
  if (!merges) return;
  primitive.source = source;
  primitive.operation = Reduce{primitive.as<Reduce>()->kind, {shape.back()}};
}

// Makes the primitive reduce the results of a new one, which reduces `parts` pieces of each row.
void split(Builder& builder, Primitive& primitive, Extent parts) {
  const Reduce whole = *primitive.as<Reduce>();
  const int kept_rank = primitive.output.rank();
  Extents reduced = whole.reduced;
  reduced[0] /= parts;
  // The pieces come first, so that rows which are neighbours in memory stay neighbours.
  const Expr source = change_loads(primitive.source, [&](View view) {
    view.shape[kept_rank] = reduced[0];
    view.shape.insert(view.shape.begin(), parts);
    view.strides.insert(view.strides.begin(), view.strides[kept_rank] * reduced[0]);
    return view;
  });
  Extents kept = primitive.output.shape;
  kept.insert(kept.begin(), parts);
  const View partials = builder.reduce(whole.kind, source, kept, reduced);

  Axes pieces_last = all_axes(kept_rank + 1);
  for (int& axis : pieces_last) axis = (axis + 1) % (kept_rank + 1);
  primitive.operation = Reduce{whole.kind, {parts}};
  primitive.source = load(permute(partials, pieces_last));
}

}  // namespace

void split_reductions(PrimitiveGraph& graph, const Target& target) {
  Builder builder(graph, target);
  for (Primitive& primitive : std::exchange(graph.primitives, {})) {
    if (primitive.as<Reduce>() != nullptr) merge_reduced_axes(primitive);
    const Extent parts =
        primitive.as<Reduce>() == nullptr ? 1 : reduction_parts(primitive, target.device);
    if (const Extent is_split = truth_of_less(1, parts); !same(is_split, 0)) {
      if (!same(is_split, 1)) graph.primitives.emplace_back(primitive).is_active = 1 - is_split;
      builder.start(primitive.nodes);
      const size_t first = graph.primitives.size();
      split(builder, primitive, parts);
      for (Primitive& added : std::span(graph.primitives).subspan(first))
        added.is_active = is_split;
      primitive.is_active = is_split;
    }
    graph.primitives.push_back(std::move(primitive));
  }
}

}  // namespace embercl
