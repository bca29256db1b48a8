// GroupQueryAttention: attention over a cache of keys and values, which each batch entry has filled
// to a length of its own.
//
// The past either grows by the new tokens, or is a buffer with room for them. A first prompt is one
// whose tokens are all there are. It may end in padding, and then its length is less than theirs.
// One formula serves prompts and later tokens, so that they share their kernels and plans.
#include <algorithm>
#include <array>

#include "plugin/ops/attention.hpp"
#include "plugin/ops/gather.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/rotary.hpp"

namespace embercl {
namespace {

namespace gqa {
constexpr size_t query = 0, key = 1, value = 2, past_key = 3, past_value = 4, seqlens_k = 5,
                 total_length = 6, cosines = 7, sines = 8, position_ids = 9, bias = 10, sinks = 11;
}  // namespace gqa

// The row of the first of `count` tokens that end at the row `last`, or in padding after it.
Expr first_row(const Expr& last, Extent count) { return maximum(last, count - 1) - (count - 1); }

class GroupQueryLowering {
 public:
  explicit GroupQueryLowering(Lowering& op)
      : op_(op),
        builder_(op.builder),
        heads_(op.node.get<int64_t>("num_heads")),
        groups_(op.node.get<int64_t>("kv_num_heads")),
        batch_(op.input(gqa::query, 3).shape[0]),
        tokens_(op.input(gqa::query).shape[1]) {
    const Extents total = op.extents(gqa::total_length);
    expect(total.size() == 1 && total[0] >= 1, "the total length must be one positive number");
    total_ = total[0];
  }

  void run() {
    const auto [queries, keys, values] = new_tokens();
    const auto [present_keys, present_values] = presents(keys, values);
    AttentionProblem problem{.queries = queries,
                             .keys = slice(present_keys, 2, 0, total_),
                             .values = slice(present_values, 2, 0, total_),
                             .softcap = op_.real("softcap", 0)};
    if (const float scale = op_.real("scale", 0); scale != 0) problem.scale = scale;
    apply_masks(problem);
    if (op_.has_input(gqa::sinks)) {
      problem.sinks = op_.input(gqa::sinks);
    } else if (op_.integer("smooth_softmax", 0) == 1) {
      problem.sinks = builder_.map(cast(0, queries.type), {});
    }
    op_.set_output(0, by_token(builder_, attend(builder_, problem).output));
    op_.set_output(1, present_keys);
    op_.set_output(2, present_values);
  }

 private:
  struct Tokens {
    View queries;
    View keys;  // Not yet rotated.
    View values;
  };

  // Each entry's last row in the cache, along the first of `rank` axes.
  Expr last_row(int rank) const {
    Extents shape(rank, 1);
    shape[0] = batch_;
    return load(builder_.reshape(op_.input(gqa::seqlens_k), shape));
  }

  Tokens new_tokens() const {
    if (op_.has_input(gqa::key)) {
      return {rotated(by_head(builder_, op_.input(gqa::query), heads_)),
              by_head(builder_, op_.input(gqa::key), groups_),
              by_head(builder_, op_.input(gqa::value), groups_)};
    }
    expect(heads_ >= 1 && groups_ >= 1 && heads_ <= INT32_MAX && groups_ <= heads_,
           "it cannot have {} heads in {} groups", heads_, groups_);
    const View all = by_head(builder_, op_.input(gqa::query), heads_ + 2 * groups_);
    expect(all.shape[1] == heads_ + 2 * groups_, "the packed input has the shape {}",
           shape_text(all.shape));
    return {rotated(slice(all, 1, 0, heads_)), slice(all, 1, heads_, groups_),
            slice(all, 1, heads_ + groups_, groups_)};
  }

  Expr position() const {
    if (!op_.has_input(gqa::position_ids))
      return first_row(last_row(2), tokens_) + coordinate({tokens_}, 0);
    const View& ids = op_.input(gqa::position_ids);
    return tokens_ == total_ ? positions_from(builder_, ids, tokens_)
                             : load(leading_elements(builder_, ids, {batch_, tokens_}));
  }

  // A layer that shares another's cache has no new keys.
  View rotated(const View& heads) const {
    if (op_.integer("do_rotary", 0) != 1 || heads.shape[2] == 0) return heads;
    const View& cosines = op_.input(gqa::cosines, 2);
    const View& sines = op_.input(gqa::sines, 2);
    const Extent rows = lesser(cosines.shape[0], sines.shape[0]);
    return rotate(builder_, heads,
                  {cosines, sines, checked_row(op_, position(), rows, "position"),
                   pin(cosines.shape[1]), op_.integer("rotary_interleaved", 0) == 1});
  }

  // The rows of the past at this input, or none.
  View past_of(size_t index, const View& fresh) const {
    View past = op_.has_input(index) ? op_.input(index) : slice(fresh, 2, 0, 0);
    const Extent count = fresh.shape[2];
    Extents shape = fresh.shape;
    shape[2] = past.rank() == 4 ? past.shape[2] : 0;
    expect(past.shape == shape && shape[0] == batch_,
           "a past of shape {} does not suit new rows of shape {} in a batch of {}",
           shape_text(past.shape), shape_text(fresh.shape), batch_);
    expect(total_ >= tokens_ && total_ >= count && total_ <= shape[2] + count,
           "a past of {} rows and {} new ones cannot give a total length of {}", shape[2], count,
           total_);
    return past;
  }

  // As `last_row`. A bad length gives -1, which spoils no cache that is updated in place.
  Expr first_fresh_row(Extent count, int rank) const {
    const Expr last = last_row(rank);
    const Extent least = (tokens_ - 1) * truth_of_less(tokens_, total_);
    const Expr is_valid = (last >= greater(least, 0)) & (last < total_);
    return require(is_valid, select(is_valid, first_row(last, count), -1),
                   sprint("{}: a length is out of range", op_.node.describe()));
  }

  // Each past with the fresh rows put in. Rows past the total length stay as they are. The unused
  // ones before it become zeros, since attention multiplies them by zero and they might hold NaN.
  std::array<View, 2> presents(const View& keys, const View& values) const {
    const std::array pasts{past_of(gqa::past_key, keys), past_of(gqa::past_value, values)};
    const std::array fresh{rotated(keys), values};
    std::array<View, 2> results;
    for (size_t i = 0; i < 2; ++i)
      results[i] = pasts[i].shape[2] < total_ ? grown(pasts[i], fresh[i]) : copied(pasts[i]);
    for (size_t i = 0; i < 2; ++i) {
      if (pasts[i].shape[2] >= total_) append(slice(results[i], 2, 0, total_), fresh[i]);
    }
    return results;
  }

  View grown(const View& past, const View& fresh) const {
    Extents shape = fresh.shape;
    shape[2] = total_;
    const Expr fresh_row = coordinate(shape, 2) - first_fresh_row(fresh.shape[2], 4);
    Extents strides = fresh.strides;
    strides[2] = 0;
    const Expr added = fetch(fresh, linear_index(shape, strides) + fresh_row * fresh.strides[2]);
    return builder_.map(select(fresh_row < 0, fetch(past, linear_index(shape, past.strides)),
                               select(fresh_row < fresh.shape[2], added, 0)),
                        shape, all_axes(4));
  }

  // A run that updates the cache in place leaves this out.
  View copied(const View& past) const {
    declare_live_rows(past);
    View copy = builder_.allocate(past.type, past.shape);
    builder_.emit({.operation = Map{}, .tail = load(past), .output = copy});
    return copy;
  }

  void append(const View& cache, const View& fresh) const {
    const View first = builder_.map(first_fresh_row(fresh.shape[2], 2));
    builder_.emit({.operation = Append{fresh.shape},
                   .inputs = {broadcast(first, {cache.shape[0], cache.shape[1]})},
                   .source = fresh.shape[2] == 0 ? cast(0, cache.type) : load(fresh),
                   .output = cache});
  }

  void declare_live_rows(const View& past) const {
    if (past.buffer < 0 || !is_row_major(past)) return;
    Buffer& cache = builder_.buffer(past);
    if (cache.role == Buffer::Role::input && same(past.count(), cache.count))
      cache.live = {past.shape[0] * past.shape[1], total_ * past.shape[3]};
  }

  void apply_masks(AttentionProblem& problem) const {
    if (op_.has_input(gqa::bias)) problem.score = problem.score + op_.load(gqa::bias);
    const Expr last = last_row(4);
    Expr is_visible = coordinate(problem.score_shape(), 3) <= last;
    const Expr first = first_row(last, tokens_);
    if (op_.flag("causal", true)) is_visible = is_visible & (problem.lead_of_key() <= first);
    // The window includes the query's own key.
    const int64_t window = std::min<int64_t>(op_.integer("local_window_size", -1), INT32_MAX);
    if (window >= 0) is_visible = is_visible & (problem.lead_of_key() - first > -window);
    problem.hide_unless(is_visible);
    problem.may_hide_all = window >= 0 || op_.has_input(gqa::bias);
  }

  Lowering& op_;
  Builder& builder_;
  int64_t heads_;
  int64_t groups_;
  Extent batch_;
  Extent tokens_;
  Extent total_;  // The longest entry's length, with the new tokens.
};

std::string check_group_query_attention(const Node& node, const Graph& /*graph*/) {
  for (const char* attribute : {"k_quant_type", "v_quant_type"}) {
    if (std::string reason = check_choice(node, attribute, "NONE"); !reason.empty()) return reason;
  }
  if (node.get<int64_t>("sliding_window_cache", 0) != 0) return "a sliding cache is not supported";
  if (node.get<int64_t>("qk_output", 0) != 0 || node.output(3) != no_value)
    return "the output of scores is not supported";
  return check_no_inputs_from(node, gqa::sinks + 1);
}

}  // namespace

void add_group_query_attention_operators(OperatorTable& table) {
  table["com.microsoft.GroupQueryAttention"] = {
      .lower = [](Lowering& op) { GroupQueryLowering(op).run(); },
      .attributes =
          "causal do_rotary k_quant_type kv_cache_bit_width kv_num_heads local_window_size "
          "num_heads qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache "
          "smooth_softmax softcap v_quant_type",
      .host_inputs = inputs_at(gqa::total_length),
      .index_inputs = inputs_at(gqa::seqlens_k, gqa::position_ids),
      .floats_only = true,
      .check = check_group_query_attention,
      .limits =
          "No quantized or sliding cache, weights that normalize queries and keys, query_seqlens, "
          "or output of scores"};
}

}  // namespace embercl
