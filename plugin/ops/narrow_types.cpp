#include "plugin/ops/narrow_types.hpp"

namespace embercl {

StoredForm stored_form(DataType type, const Extents& shape) {
  if (has_four_bits(type)) return {DataType::u8, {ceil_div(element_count(shape), 2)}};
  return {type == DataType::bf16 ? DataType::u16 : type, shape};
}

Tensor as_stored(const Tensor& tensor) {
  const StoredForm form = stored_form(tensor.type, extents_of(tensor.shape));
  return {form.type, pin(form.shape), tensor.data, tensor.owner};
}

View widen(Builder& builder, const View& stored, DataType type, const Extents& shape) {
  if (type == DataType::bf16)
    return builder.map(apply(Op::from_bf16, {cast(load(stored), DataType::f32)}), shape);
  if (!has_four_bits(type)) return stored;
  const Expr position = linear_index(shape, dense_view(no_buffer, type, shape).strides);
  return builder.map(cast_to_held(fetch_code(stored, 0, position, 4), type), shape);
}

Expr stored_elements(Builder& builder, const View& values, DataType type) {
  if (type == DataType::bf16)
    return cast(apply(Op::to_bf16, {cast(load(values), DataType::f32)}), DataType::u16);
  if (!has_four_bits(type)) return load(values);
  const View list = builder.reshape(values, {values.count()});
  return packed_byte(stored_form(type, values.shape).shape, 4, [&](const Expr& position) {
    const Expr code = cast(fetch(list, position * list.strides[0]), DataType::i32) & 15;
    return select(position < list.count(), code, 0);
  });
}

Expr cast_to_held(const Expr& value, DataType type) {
  if (type == DataType::bf16)
    return apply(Op::from_bf16, {apply(Op::to_bf16, {cast(value, DataType::f32)})});
  if (!has_four_bits(type)) return cast(value, type);
  const Expr whole = cast(value, DataType::i32);
  return cast(type == DataType::i4 ? ((whole + 8) & 15) - 8 : whole & 15, held_type(type));
}

Expr fetch_code(const View& bytes, const Expr& row_start, const Expr& position, int bits) {
  const Expr byte = cast(fetch(bytes, row_start + position / (8 / bits)), DataType::i32);
  return apply(Op::shift_right, {byte, position % (8 / bits) * bits}) & ((1 << bits) - 1);
}

Expr packed_byte(const Extents& shape, int bits, const std::function<Expr(const Expr&)>& code) {
  const Expr first = coordinate(shape, int(shape.size()) - 1) * (8 / bits);
  Expr byte = code(first);
  for (int i = 1; i < 8 / bits; ++i) byte = byte + code(first + i) * (1 << (i * bits));
  return byte;
}

}  // namespace embercl
