// Operators that put the elements of windows back where they came from.
#include "plugin/ops/gather.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/window_geometry.hpp"

namespace embercl {
namespace {

// Each pixel adds up what each tap took from it.
void lower_col2im(Lowering& op) {
  const View& columns = op.input(0);
  const Extents image = op.extents(1);
  const Extents taps = op.extents(2);
  const size_t rank = image.size();
  expect(rank > 0 && taps.size() == rank, "blocks of {} do not suit an image of {}",
         shape_text(taps), shape_text(image));
  const Shape strides = per_axis(op, "strides", rank, 1);
  const Shape dilations = per_axis(op, "dilations", rank, 1);
  const Shape pads = per_axis(op, "pads", 2 * rank, 0);
  Extents blocks;
  for (size_t i = 0; i < rank; ++i) {
    const Extent room = image[i] + pads[i] + pads[rank + i] - (taps[i] - 1) * dilations[i] - 1;
    expect(image[i] > 0 && taps[i] > 0 && room >= 0, "blocks of {} do not fit an image of {}",
           shape_text(taps), shape_text(image));
    blocks.push_back(room / strides[i] + 1);
  }
  const Extent tap_count = element_count(taps);
  expect(columns.rank() == 3 && columns.shape[1] % tap_count == 0 &&
             columns.shape[2] == element_count(blocks),
         "columns of shape {} are not {} blocks of {}", shape_text(columns.shape),
         shape_text(blocks), shape_text(taps));

  // Without dilation, only every stride-th tap can reach a given pixel.
  const auto tap_spacing = [&](size_t i) { return dilations[i] == 1 ? strides[i] : 1; };
  Extents kept{columns.shape[0], columns.shape[1] / tap_count};
  kept.insert(kept.end(), image.begin(), image.end());
  Extents tries;
  for (size_t i = 0; i < rank; ++i) tries.push_back(ceil_div(taps[i], tap_spacing(i)));
  Extents steps(2 + 2 * rank, 0);
  steps[0] = columns.strides[0];
  steps[1] = columns.strides[1] * tap_count;
  Extents shape = kept;
  shape.insert(shape.end(), tries.begin(), tries.end());
  const Extents tap_steps = dense_view(no_buffer, DataType::i32, taps).strides;
  const Extents block_steps = dense_view(no_buffer, DataType::i32, blocks).strides;

  const Expr nowhere = scalar(lowest_value(DataType::i32), DataType::i32);
  Expr distance = linear_index(shape, steps);
  Expr inside = cast(1, DataType::boolean);
  for (size_t i = 0; i < rank; ++i) {
    Extents pairs(shape.size(), 1);
    pairs[2 + i] = image[i];
    pairs[2 + rank + i] = tries[i];
    const auto place = [&](size_t axis) {
      return cast(coordinate(pairs, int(axis)), DataType::i64);
    };
    const Expr pixel = place(2 + i) + pads[i];
    const Expr tap = pixel % tap_spacing(i) + place(2 + rank + i) * tap_spacing(i);
    const Expr start = pixel - tap * dilations[i];
    const Expr block = start / strides[i];
    const Expr exists =
        (tap < taps[i]) & (start >= 0) & equal(start % strides[i], 0) & (block < blocks[i]);
    const Expr along =
        tap * (columns.strides[1] * tap_steps[i]) + block * (columns.strides[2] * block_steps[i]);
    const Expr stored = load(op.builder.map(select(exists, cast(along, DataType::i32), nowhere)));
    inside = inside & (stored > nowhere);
    distance = distance + select(stored > nowhere, stored, 0);
  }
  const View sums = op.builder.reduce(Reduce::Kind::sum,
                                      select(inside, fetch(columns, distance), 0), kept, tries);
  op.set_output(0, cast(load(sums), columns.type));
}

void lower_max_unpool(Lowering& op) {
  Builder& builder = op.builder;
  const View& input = op.input(0, 3);
  const View& indices = op.input(1);
  expect(indices.shape == input.shape, "indices of shape {} do not suit an input of shape {}",
         shape_text(indices.shape), shape_text(input.shape));
  const size_t rank = input.shape.size() - 2;
  expect(op.node.has("kernel_shape"), "it has no kernel_shape");
  const Shape kernel = per_axis(op, "kernel_shape", rank, 1);
  const Shape strides = per_axis(op, "strides", rank, 1);
  const Shape pads = per_axis(op, "pads", 2 * rank, 0);
  Extents shape = input.shape;
  for (size_t i = 0; i < rank; ++i)
    shape[2 + i] = (shape[2 + i] - 1) * strides[i] + kernel[i] - pads[i] - pads[rank + i];
  const View output = builder.allocate(input.type, shape);
  op.set_output(0, output);
  if (input.count() == 0) {
    builder.fill({{output, 0}});
    return;
  }
  const View slots = builder.map(checked_row(op, load(indices), output.count(), "pooled index"),
                                 input.shape, all_axes(input.rank()));
  builder.emit(
      {.operation = Scatter{output.rank()},
       .inputs = {builder.reshape(slots, {input.count()}), builder.row_major(input, input.type)},
       .source = scalar({}, input.type),
       .output = output});
}

// ONNX counts the indices in the shape that the window gives, and its runtime in output_shape.
std::string check_max_unpool(const Node& node, const Graph& graph) {
  return node.input(2) != no_value ? "output_shape is not supported"
                                   : check_window_rank(node, graph);
}

}  // namespace

void add_unpooling_operators(OperatorTable& table) {
  table["Col2Im"] = {.lower = lower_col2im,
                     .attributes = "dilations pads strides",
                     .host_inputs = inputs_at(1, 2),
                     .floats_only = true,
                     .check = check_window_rank,
                     .limits = window_limits};
  table["MaxUnpool"] = {
      .lower = lower_max_unpool,
      .attributes = "kernel_shape pads strides",
      .index_inputs = inputs_at(1),
      .floats_only = true,
      .check = check_max_unpool,
      .limits = "No output_shape, whose indices ONNX and its runtime count in different ways"};
}

}  // namespace embercl
