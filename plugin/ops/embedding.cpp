// EmbedLayerNormalization and its quantized form: the normalized sum of the embeddings of a token's
// word, position and segment.
#include "plugin/ops/gather.hpp"
#include "plugin/ops/normalization.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

namespace embed {
constexpr size_t word_ids = 0, segment_ids = 1, words = 2, positions = 3, segments = 4, scale = 5,
                 shift = 6, mask = 7, position_ids = 8;
// In the quantized form, each of the five weights has these so many inputs further on.
constexpr size_t to_step = 6, to_zero_point = 11;
}  // namespace embed

// The float for which an element of the weight at `index` stands.
Expr weight_value(Lowering& op, size_t index, const Expr& element) {
  if (is_float(element->type)) return element;
  const auto number = [&](size_t distance) {
    return load(op.builder.reshape(op.input(index + distance), {}));
  };
  const Expr steps =
      cast(element, DataType::i32) - cast(number(embed::to_zero_point), DataType::i32);
  return cast(steps, DataType::f32) * number(embed::to_step);
}

// `shape` is [batch, tokens, width].
Expr embedding(Lowering& op, size_t index, const Expr& id, std::string_view what,
               const Extents& shape) {
  const View& table = op.input(index);
  expect(table.rank() == 2 && table.shape[1] == shape[2],
         "embeddings of shape {} stand where rows of {} are needed", shape_text(table.shape),
         shape[2]);
  const Expr distance = checked_row(op, id, table.shape[0], what) * table.strides[0] +
                        linear_index(shape, {0, 0, table.strides[1]});
  return weight_value(op, index, fetch(table, distance));
}

void lower_embedding(Lowering& op) {
  Builder& builder = op.builder;
  const Extents& tokens = op.input(embed::word_ids, 2).shape;
  const Extents shape{tokens[0], tokens[1], op.input(embed::words, 2).shape[1]};
  const auto ids = [&](size_t index) {
    const View& view = op.input(index, 2);
    return load(builder.reshape(view, {view.shape[0], view.shape[1], 1}));
  };
  const bool has_position_ids =
      is_float(op.input(embed::words).type) && op.has_input(embed::position_ids);
  const Expr position = has_position_ids ? ids(embed::position_ids) : coordinate(shape, 1);
  Expr total = embedding(op, embed::words, ids(embed::word_ids), "word", shape) +
               embedding(op, embed::positions, position, "position", shape);
  if (op.has_input(embed::segment_ids))
    total = total + embedding(op, embed::segments, ids(embed::segment_ids), "segment", shape);
  const View sum = builder.map(total, shape, all_axes(3));
  const View standard =
      normalize_axes(builder, Normalize::Kind::standardize, sum, {2}, op.real("epsilon", 1e-12F));
  const auto weight = [&](size_t index) { return weight_value(op, index, op.load(index)); };
  op.set_output(0,
                builder.map(load(standard) * weight(embed::scale) + weight(embed::shift), shape));
  op.set_output(2, sum);

  // How many tokens of each entry are not padding.
  op.set_output(1, op.has_input(embed::mask)
                       ? builder.reduce(Reduce::Kind::sum,
                                        cast(equal(op.load(embed::mask), 1), DataType::i32),
                                        {tokens[0]}, {tokens[1]})
                       : builder.map(cast(0, DataType::i32), {tokens[0]}));
}

}  // namespace

void add_embedding_operators(OperatorTable& table) {
  table["com.microsoft.EmbedLayerNormalization"] = {
      .lower = lower_embedding,
      .attributes = "epsilon mask_index_type",
      .index_inputs =
          inputs_at(embed::word_ids, embed::segment_ids, embed::mask, embed::position_ids)};
  table["com.microsoft.QEmbedLayerNormalization"] = {
      .lower = lower_embedding,
      .attributes = "epsilon",
      .index_inputs = inputs_at(embed::word_ids, embed::segment_ids, embed::mask)};
}

}  // namespace embercl
