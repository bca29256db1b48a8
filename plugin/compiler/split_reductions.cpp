#include <utility>

#include "kernel_selector/families/operand_layout.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

int64_t largest_divisor(int64_t number, int64_t at_most) {
  while (number % at_most != 0) --at_most;
  return at_most;
}

// Makes the primitive reduce the results of a new one, which reduces `parts` pieces of each row.
void split(Builder& builder, Primitive& primitive, int64_t parts) {
  const Reduce whole = *primitive.as<Reduce>();
  const int kept_rank = primitive.output.rank();
  Shape reduced = whole.reduced;
  reduced[0] /= parts;
  // The pieces come first, so that rows which are neighbours in memory stay neighbours.
  const Expr source = change_loads(primitive.source, [&](View view) {
    view.shape[kept_rank] = reduced[0];
    view.shape.insert(view.shape.begin(), parts);
    view.strides.insert(view.strides.begin(), view.strides[kept_rank] * reduced[0]);
    return view;
  });
  Shape kept = primitive.output.shape;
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
    const Reduce* reduce = primitive.as<Reduce>();
    if (reduce != nullptr && !reduce->reduced.empty()) {
      const int64_t parts =
          largest_divisor(reduce->reduced[0], reduction_parts(primitive, target.device));
      builder.start(primitive.nodes);
      if (parts > 1) split(builder, primitive, parts);
    }
    graph.primitives.push_back(std::move(primitive));
  }
}

}  // namespace embercl
