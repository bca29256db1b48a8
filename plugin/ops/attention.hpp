// Scaled dot-product attention on views, for the operators that come down to it. It is lowered to
// its parts, in the form that the compiler fuses into one kernel where the device has one.
#pragma once

#include <cmath>
#include <optional>

#include "plugin/ops/builder.hpp"

namespace embercl {

inline constexpr double hidden_score = -HUGE_VAL;

// [batch, heads, tokens, size], from that or from [batch, tokens, heads * size].
View by_head(Builder& builder, const View& view, int64_t heads);
// [batch, tokens, heads * size], from [batch, heads, tokens, size].
View by_token(Builder& builder, const View& view);

struct AttentionProblem {
  // All by head. Consecutive heads of the queries share one of the keys and values.
  View queries;
  View keys;
  View values;
  std::optional<float> scale;  // By default, one over the root of a head's size.
  float softcap = 0;
  // What the softmax takes. Its `result` is the scaled and capped product, and its loads broadcast
  // to `score_shape`.
  Expr score = result(queries.type);
  bool may_hide_all = false;  // A query that then sees no key gives zeros.
  // A score that takes a share of the softmax but has no value: one for all heads, or one for each.
  // It keeps the parts from being fused.
  std::optional<View> sinks;

  // [batch, heads, queries, keys]
  Extents score_shape() const {
    return {queries.shape[0], queries.shape[1], queries.shape[2], keys.shape[2]};
  }
  // A key's index less the query's.
  Expr lead_of_key() const { return linear_index(score_shape(), {0, 0, -1, 1}); }
  void hide_unless(const Expr& is_visible) { score = select(is_visible, score, hidden_score); }
};

// All by head. Reading any but the output keeps the parts from being fused.
struct AttentionStages {
  View scaled;
  View capped;
  View masked;
  View shares;
  View output;
};

AttentionStages attend(Builder& builder, const AttentionProblem& problem);

}  // namespace embercl
