#include <algorithm>

#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// The largest share of a softmax over this many is a normal half.
constexpr int64_t most_safe_shares = 1 << 14;

// Whether each value is a half already, or a weighted mean of halves.
bool stays_among_halves(const Primitive& primitive) {
  const Expr& tail = primitive.tail;
  if (tail->op == Op::load) return tail->type == DataType::f16;
  const Pool* pool = primitive.as<Pool>();
  const bool averages =
      primitive.as<Attention>() != nullptr || (pool != nullptr && pool->kind != Pool::Kind::sum);
  return tail->op == Op::result && averages && primitive.inputs.back().type == DataType::f16;
}

// Most of a softmax may be tiny, and a sample could miss the rest.
bool is_short_softmax(const Primitive& primitive) {
  const Normalize* normalize = primitive.as<Normalize>();
  const auto scales = [](const Term* term) {
    return term->op == Op::multiply || term->op == Op::divide;
  };
  return normalize != nullptr && normalize->kind == Normalize::Kind::softmax &&
         std::ranges::none_of(terms_of(primitive.tail), scales) &&
         element_count(std::span(primitive.output.shape).last(normalize->column_rank)) <=
             most_safe_shares;
}

}  // namespace

void watch_halves(PrimitiveGraph& graph) {
  int32_t count = 0;
  for (Primitive& primitive : graph.primitives) {
    if (!graph.buffers[primitive.output.buffer].stands_in || stays_among_halves(primitive))
      continue;
    primitive.watch_index = count++;
    primitive.watch =
        is_short_softmax(primitive) ? HalfWatch::overflow : HalfWatch::overflow_and_underflow;
  }
}

}  // namespace embercl
