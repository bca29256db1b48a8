#include <algorithm>
#include <utility>

#include "kernel_selector/families/operand_layout.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// Copies each matrix once, also where the batch repeats it.
View copy_operand(Builder& builder, const View& view, int batch_rank, int64_t multiple) {
  View distinct = view;
  for (int axis = 0; axis < batch_rank; ++axis) {
    if (same(view.strides[axis], 0)) distinct.shape[axis] = 1;
  }
  const View copy = builder.padded_copy(distinct, builder.model_type(view), multiple);
  Extents shape = view.shape;
  shape.back() = copy.extent(-1);
  return broadcast(copy, shape);
}

View as_left_operand(Builder& builder, const View& view, int batch_rank,
                     int64_t least_multiple = 1) {
  const int64_t multiple =
      std::max(least_multiple, left_operand_multiple(builder.operand_type(view)));
  const bool fits = divides(multiple, view.extent(-1)) && has_aligned_rows(view, multiple) &&
                    row_pitch(view, batch_rank).has_value();
  return fits ? view : copy_operand(builder, view, batch_rank, multiple);
}

View as_right_operand(Builder& builder, const View& view, int batch_rank) {
  const int64_t multiple =
      right_operand_multiple(builder.operand_type(view), builder.target().device);
  // Aligned runs end inside an aligned buffer.
  const Extent count = builder.buffer(view).count;
  const auto has_room = [&] {
    const Extent overhang = round_up(view.extent(-1), multiple) - view.extent(-1);
    return same(overhang, 0) || divides(multiple, count) ||
           (count - offset_range(view).second - overhang).fixed().value_or(0) > 0;
  };
  if (has_aligned_rows(view, multiple) && has_room()) return view;
  return slice(copy_operand(builder, view, batch_rank, multiple), view.rank() - 1, 0,
               view.extent(-1));
}

}  // namespace

void choose_layouts(PrimitiveGraph& graph, const Target& target) {
  Builder builder(graph, target);
  for (Primitive& primitive : std::exchange(graph.primitives, {})) {
    builder.start(primitive);
    std::vector<View>& inputs = primitive.inputs;
    if (const MatMul* matmul = primitive.as<MatMul>()) {
      inputs = {as_left_operand(builder, inputs[0], matmul->batch_rank),
                as_right_operand(builder, inputs[1], matmul->batch_rank)};
    } else if (primitive.as<CompressedMatMul>() != nullptr) {
      inputs[0] = as_left_operand(builder, inputs[0], 0, compressed_run);
    } else if (primitive.as<Attention>() != nullptr) {
      for (View& input : inputs) input = as_left_operand(builder, input, input.rank() - 2);
    }
    graph.primitives.push_back(std::move(primitive));
  }
}

}  // namespace embercl
