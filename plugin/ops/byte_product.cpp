// The kernels multiply the bytes as they are. With zero points y and z, the sum of (a - y)(b - z)
// is that of ab, less y times that of b, less z times that of (a - y).
#include "plugin/ops/byte_product.hpp"

#include "kernel_selector/families/operand_layout.hpp"

namespace embercl {
namespace {

// Packing moves unsigned weights down by this.
int shift_of(DataType type) { return type == DataType::u8 ? 128 : 0; }

Expr as_i32(const View& view) { return cast(load(view), DataType::i32); }

// [groups, n, taps * padded channels], with zeros for the padding.
View padded_rows(Builder& builder, const Extents& shape, const Expr& value, Extent channels) {
  const View rows = builder.allocate(DataType::i8, shape);
  builder.fill({{rows, select(coordinate(shape, 3) < channels, value, 0)}});
  return builder.reshape(rows, {shape[0], shape[1], shape[2] * shape[3]});
}

}  // namespace

View pack_bytes(Builder& builder, const View& weights) {
  Extents shape = weights.shape;
  shape[3] = round_up(shape[3], byte_run);
  const Expr weight = cast(fetch(weights, linear_index(shape, weights.strides)), DataType::i32);
  return padded_rows(builder, shape, weight - shift_of(weights.type), weights.shape[3]);
}

View pack_matrix_of_bytes(Builder& builder, const View& right) {
  if (!is_matrix_of_bytes(right)) return right;
  const Extents shape{1, right.shape[1], 1, right.shape[0]};
  return pack_bytes(builder, builder.reshape(swap_last_axes(right), shape));
}

Expr multiply_bytes(Builder& builder, const ByteOperands& operands,
                    const std::function<View(Extent)>& new_product) {
  View left = operands.left;
  const Extent channels = left.extent(-1);
  if (!divides(byte_run, channels) || !has_aligned_rows(left, byte_run) ||
      (!operands.window && !row_pitch(left, 1)))
    left = builder.padded_copy(left, left.type, byte_run);

  const auto centred_product = [&](const View& right) {
    const View product = new_product(right.shape[1]);
    std::vector<View> inputs{left, right};
    if (operands.window) inputs.push_back(builder.reshape(operands.left_zero, {}));
    builder.emit({.operation = ByteProduct{operands.window}, .inputs = inputs, .output = product});
    Extents columns(product.rank(), 1);
    columns.front() = right.shape[0];
    columns.back() = right.shape[1];
    const View sums = builder.reduce(Reduce::Kind::sum, as_i32(right),
                                     {right.shape[0], right.shape[1]}, {right.shape[2]});
    return load(product) - as_i32(operands.left_zero) * load(builder.reshape(sums, columns));
  };
  const View& packed = operands.packed;
  const int shift = shift_of(operands.weight_type);
  Expr product = centred_product(packed);
  if (!operands.weight_zero && shift == 0) return product;
  const Extents one_column{packed.shape[0], 1, packed.shape[2] / left.extent(-1), left.extent(-1)};
  const View row_sums = builder.map(
      centred_product(padded_rows(builder, one_column, cast(1, DataType::i32), channels)));
  const Expr zero = operands.weight_zero ? as_i32(*operands.weight_zero) - shift : Expr(-shift);
  return product - zero * load(row_sums);
}

}  // namespace embercl
