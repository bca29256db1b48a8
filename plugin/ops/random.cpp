// The operators that draw random numbers. An element's bits follow from the node's seed, the number
// of the run and its own place, so they are the same on any device and however the work is divided.
#include <bit>
#include <cmath>
#include <numbers>

#include "plugin/ops/formulas.hpp"
#include "plugin/ops/narrow_types.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"

namespace embercl {
namespace {

// Two independent floats for each element, in steps of 2^-24 from 0 to below 1.
struct Fractions {
  Expr first;
  Expr second;
};

Fractions draw_fractions(Lowering& op, const Extents& shape) {
  const View stamp = op.builder.run_stamp();
  const auto stamped = [&](int index) {
    return load(op.builder.reshape(slice(stamp, 0, index, 1), {}));
  };
  const Expr key = op.node.has("seed")
                       ? scalar({std::bit_cast<uint32_t>(op.real("seed", 0))}, DataType::u64)
                       : stamped(0) + op.node.outputs[0];
  const Expr place = linear_index(shape, dense_view(no_buffer, DataType::i32, shape).strides);
  const Expr bits = apply(Op::random_bits, {key, cast(place, DataType::u64), stamped(1)});
  const auto fraction = [&](int shift) {
    const Expr word = cast(apply(Op::shift_right, {bits, shift}), DataType::i32);
    return cast(word & 0xffffff, DataType::f32) * 0x1p-24;
  };
  return {fraction(0), fraction(32)};
}

// The greatest number of the type that is less than `limit`.
float last_before(float limit, DataType type) {
  if (type == DataType::f32) return std::nextafter(limit, -INFINITY);
  const auto widened = type == DataType::f16 ? half_to_float : bf16_to_float;
  const uint16_t bits = type == DataType::f16 ? float_to_half(limit) : float_to_bf16(limit);
  if (widened(bits) < limit) return widened(bits);
  constexpr uint16_t sign = 0x8000;
  return widened(widened(bits) > 0 ? bits - 1 : (bits | sign) + 1);
}

Expr draw_uniform(Lowering& op, const Extents& shape, DataType type) {
  const float low = op.real("low", 0);
  const float high = op.real("high", 1);
  const Expr value = draw_fractions(op, shape).first * (high - low) + low;
  // Rounding must not reach the end of the range.
  return low < high ? minimum(value, last_before(high, type)) : value;
}

// By Box and Muller's transform.
Expr draw_normal(Lowering& op, const Extents& shape, DataType /*type*/) {
  const auto [first, second] = draw_fractions(op, shape);
  const Expr radius = math(Op::sqrt, math(Op::log, 1.0 - first) * -2.0);
  return radius * math(Op::cos, second * (2 * std::numbers::pi)) * op.real("scale", 1) +
         op.real("mean", 0);
}

DataType drawn_type(const Lowering& op, DataType fallback) {
  return DataType(op.integer("dtype", int64_t(fallback)));
}

std::string check_drawn_type(const Node& node, const Graph& /*graph*/) {
  return type_refusal(held_type(DataType(node.get<int64_t>("dtype", 1))));
}

// With `is_like` it takes the shape, and by default the type, of its input.
Operator random_floats(Expr (*draw)(Lowering&, const Extents&, DataType), bool is_like,
                       std::string_view attributes) {
  const auto lower = [=](Lowering& op) {
    const Extents shape = is_like ? op.input(0).shape : extents_of(op.node.get<Shape>("shape"));
    const DataType type = drawn_type(op, is_like ? op.input(0).type : DataType::f32);
    expect(is_float(held_type(type)), "it cannot draw numbers of the type {}", type_name(type));
    op.set_output(0, op.builder.map(cast_to_held(draw(op, shape, type), type), shape));
  };
  return {.lower = lower,
          .attributes = attributes,
          .shape_inputs = inputs_at(0),
          .is_random = true,
          .check = check_drawn_type};
}

void lower_bernoulli(Lowering& op) {
  const View& chances = op.input(0);
  const Expr happens = draw_fractions(op, chances.shape).first < cast(load(chances), DataType::f32);
  op.set_output(0, cast_to_held(happens, drawn_type(op, chances.type)));
}

// A sample is the first class whose running total passes a random share of the whole.
void lower_multinomial(Lowering& op) {
  Builder& builder = op.builder;
  const View& logits = op.input(0);
  expect(logits.rank() == 2 && logits.shape[1] > 0, "logits of shape {} are not rows of classes",
         shape_text(logits.shape));
  const int64_t samples = op.integer("sample_size", 1);
  expect(samples > 0, "sample_size is {}", samples);
  const DataType type = drawn_type(op, DataType::i32);
  expect(type == DataType::i32 || type == DataType::i64, "it cannot draw classes of the type {}",
         type_name(type));
  const Extent rows = logits.shape[0];
  const Extent classes = logits.shape[1];

  // As on the CPU, a logit that is not finite has no chance.
  const Expr given = cast(load(logits), DataType::f32);
  const Expr is_finite = magnitude(given) < HUGE_VAL;
  const View largest = reduce_axes(builder, Reduce::Kind::max, select(is_finite, given, -HUGE_VAL),
                                   logits.shape, {1});
  const View weights =
      builder.map(select(is_finite, math(Op::exp, given - load(largest)), 0), logits.shape);
  const View totals = builder.allocate(DataType::f32, logits.shape);
  builder.emit({.operation = Scan{}, .source = load(weights), .output = totals});
  // Rounding may let a total grow at a class without weight, so those take no part.
  const Expr reached = select(load(weights) > 0, load(totals), 0);
  const Expr whole = load(reduce_axes(builder, Reduce::Kind::max, reached, logits.shape, {1}));
  const Expr checked =
      require(whole > 0, whole, sprint("{}: a row has no finite logit", op.node.describe()));
  const View marks = builder.map(draw_fractions(op, {rows, samples}).first * checked);

  const Extents shape{rows, samples, classes};
  const Expr passes = change_loads(reached, [](const View& view) {
                        View spread = view;
                        spread.shape.insert(spread.shape.begin() + 1, 1);
                        spread.strides.insert(spread.strides.begin() + 1, 0);
                        return spread;
                      }) > load(builder.reshape(marks, {rows, samples, 1}));
  const View chosen =
      builder.reduce(Reduce::Kind::min, select(passes, coordinate(shape, 2), classes - 1),
                     {rows, samples}, {classes});
  op.set_output(0, cast(load(chosen), type));
}

}  // namespace

void add_random_operators(OperatorTable& table) {
  table["RandomNormal"] = random_floats(draw_normal, false, "dtype mean scale seed shape");
  table["RandomNormalLike"] = random_floats(draw_normal, true, "dtype mean scale seed");
  table["RandomUniform"] = random_floats(draw_uniform, false, "dtype high low seed shape");
  table["RandomUniformLike"] = random_floats(draw_uniform, true, "dtype high low seed");
  table["Bernoulli"] = {.lower = lower_bernoulli,
                        .attributes = "dtype seed",
                        .floats_only = true,
                        .is_random = true,
                        .check = check_drawn_type};
  table["Multinomial"] = {.lower = lower_multinomial,
                          .attributes = "dtype sample_size seed",
                          .floats_only = true,
                          .is_random = true};
}

}  // namespace embercl
