// Exact products of quantized activations with weights that take a byte each.
#pragma once

#include <functional>
#include <optional>

#include "plugin/ops/builder.hpp"

namespace embercl {

constexpr bool is_byte(DataType type) { return type == DataType::u8 || type == DataType::i8; }

// Rearranges weights [groups, n, taps, channels] for `multiply_bytes`.
View pack_bytes(Builder& builder, const View& weights);

inline bool is_matrix_of_bytes(const View& view) {
  return view.rank() == 2 && view.count() > 0 && is_byte(view.type);
}

// The same for [k, n]. Anything else, such as a batch or a vector, stays as it is.
View pack_matrix_of_bytes(Builder& builder, const View& right);

struct ByteOperands {
  View left;       // [groups, rows..., channels]
  View left_zero;  // Broadcasts to the product. With a window it is one element.
  View packed;
  DataType weight_type;             // Before they were packed.
  std::optional<View> weight_zero;  // Broadcasts to the product.
  std::optional<Window> window;
};

// The sums of (left - its zero point) * (weight - its zero point), as an i32 that is not yet
// stored. `new_product` allocates [groups, rows..., n] for a given n.
Expr multiply_bytes(Builder& builder, const ByteOperands& operands,
                    const std::function<View(Extent)>& new_product);

}  // namespace embercl
