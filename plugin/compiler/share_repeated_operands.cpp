// Exporters repeat each head of keys and values for the queries that share it, with an Expand and a
// Reshape. No strides can express that, so it is a copy. They can once the axis of heads is split
// in two, and a batch may have any number of axes.
#include <algorithm>

#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

int batch_rank_of(const Primitive& primitive) {
  if (primitive.as<Attention>() != nullptr) return primitive.output.rank() - 2;
  return primitive.as<MatMul>() != nullptr ? primitive.as<MatMul>()->batch_rank : 0;
}

void split_batch_axis(Primitive& primitive, int axis, Extent outer) {
  const auto split = [&](const View& view) { return split_axis(view, axis, outer); };
  for (View& input : primitive.inputs) input = split(input);
  primitive.output = split(primitive.output);
  primitive.source = change_loads(primitive.source, split);
  primitive.tail = change_loads(primitive.tail, split);
  if (auto* matmul = std::get_if<MatMul>(&primitive.operation)) ++matmul->batch_rank;
}

// Has the multiply read `original` in place of its input, which is a copy of that into `copy`.
bool read_original(Primitive& multiply, size_t input, const View& original, const View& copy) {
  const auto found = [&](const View& operand) {
    const std::optional<View> view = reindex(original, copy, operand);
    // Rows and columns must stay distinct, or the kernel needs a copy after all.
    const bool suits = view && !same(view->stride(-1), 0) && !same(view->stride(-2), 0);
    return suits ? view : std::nullopt;
  };
  const View operand = multiply.inputs[input];
  if (const std::optional<View> view = found(operand)) {
    multiply.inputs[input] = *view;
    return true;
  }
  for (int axis = 0; axis < batch_rank_of(multiply); ++axis) {
    for (const Extent outer : copy.shape) {
      if (outer.fixed().value_or(0) < 2 || !divides(outer, operand.shape[axis])) continue;
      if (const std::optional<View> view = found(split_axis(operand, axis, outer))) {
        split_batch_axis(multiply, axis, outer);
        multiply.inputs[input] = *view;
        return true;
      }
    }
  }
  return false;
}

// The map may also scale what it repeats. Then the products are scaled instead.
bool absorb_copy(Primitive& multiply, size_t input, const Primitive& map) {
  const BufferId buffer = map.output.buffer;
  const bool is_scaled = input < 2 && is_float(map.output.type) && map.tail->op == Op::multiply &&
                         map.tail->inputs[1]->op == Op::scalar;
  const Expr& copied = is_scaled ? map.tail->inputs[0] : map.tail;
  if (map.as<Map>() == nullptr || copied->op != Op::load || copied->view.buffer < 0 ||
      copied->view.type != map.output.type || !repeats_elements(copied->view) ||
      std::ranges::count(buffers_read(multiply), buffer) != 1 ||
      !read_original(multiply, input, copied->view, map.output)) {
    return false;
  }
  if (is_scaled) {
    Expr& product = multiply.as<Attention>() != nullptr ? multiply.source : multiply.tail;
    product = replace_result(product, result(DataType::f32) * map.tail->inputs[1]);
  }
  return true;
}

}  // namespace

void share_repeated_operands(PrimitiveGraph& graph) {
  Dataflow dataflow(graph);
  for (size_t reader = 0; reader < graph.primitives.size(); ++reader) {
    Primitive& multiply = graph.primitives[reader];
    if (batch_rank_of(multiply) == 0) continue;
    for (size_t input = 0; input < multiply.inputs.size(); ++input) {
      const std::optional<size_t> writer = dataflow.only_writer(reader, multiply.inputs[input]);
      if (writer && absorb_copy(multiply, input, graph.primitives[*writer]))
        dataflow.merge(*writer, reader);
    }
  }
  dataflow.compact();
}

}  // namespace embercl
