// Between i4, u4 and bf16 as they lie in memory, and the wider types that hold their values.
#pragma once

#include "plugin/ops/builder.hpp"

namespace embercl {

// The memory of a tensor, as elements of a device type.
struct StoredForm {
  DataType type;
  Extents shape;
};
StoredForm stored_form(DataType type, const Extents& shape);
Tensor as_stored(const Tensor& tensor);

// From the stored form of a tensor of this type and shape to its values. Any type will do.
View widen(Builder& builder, const View& stored, DataType type, const Extents& shape);
// The other way: each element of the stored form.
Expr stored_elements(Builder& builder, const View& values, DataType type);

// As a Cast to any type, in the type that holds it.
Expr cast_to_held(const Expr& value, DataType type);

// Codes of 2, 4 or 8 bits, which fill the bytes of a row from their low bits on. Both give an i32.
Expr fetch_code(const View& bytes, const Expr& row_start, const Expr& position, int bits);
// Over [rows..., row_bytes]: the byte made of `code(position)`, which must lie in its range.
Expr packed_byte(const Extents& shape, int bits, const std::function<Expr(const Expr&)>& code);

}  // namespace embercl
