// Rotary position embedding on views, for the operators that apply it.
#pragma once

#include "plugin/ops/lowering.hpp"

namespace embercl {

struct Rotation {
  // Both are [positions, angles] or, without `position`, [batch, tokens, angles].
  View cosines;
  View sines;
  // An i32 that is known to be a row of the tables. Its loads broadcast to [batch, tokens].
  Expr position;
  Extent pairs;              // How many of a head's elements turn, in twos. The rest are kept.
  bool interleaved = false;  // A pair is two neighbours, and not one element of each half.
};

// Input and result are [batch, heads, tokens, size].
View rotate(Builder& builder, const View& input, const Rotation& rotation);

// The positions over [batch, tokens] that count up from the first element of `ids`, as an i64.
Expr positions_from(Builder& builder, const View& ids, Extent tokens);

// The first elements in row-major order, in this shape. ONNX Runtime reads a table of angles or
// positions so when its rows are wider than needed.
View leading_elements(Builder& builder, const View& view, const Extents& shape);

}  // namespace embercl
