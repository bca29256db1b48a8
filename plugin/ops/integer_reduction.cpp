#include "plugin/ops/integer_reduction.hpp"

#include "base/error.hpp"
#include "plugin/ops/reduction.hpp"

namespace embercl {
namespace {

// Fewer than 2^31 integers of 32 bits cannot overflow a sum of 64.
Expr load_wide(const View& input) {
  return type_size(input.type) == 8 ? load(input) : cast(load(input), DataType::i64);
}

Expr narrow_total(const Expr& total, DataType type) {
  if (type != DataType::i32) return cast(total, type);
  return cast(clamp(total, lowest_value(type).integer, highest_value(type).integer), type);
}

Expr total_of(Builder& builder, const Expr& term, const View& input, const Axes& axes) {
  return load(reduce_axes(builder, Reduce::Kind::sum, term, input.shape, axes));
}

}  // namespace

Expr integer_sum(Builder& builder, const View& input, const Axes& axes) {
  return narrow_total(total_of(builder, load_wide(input), input, axes), input.type);
}

Expr integer_sum_of_magnitudes(Builder& builder, const View& input, const Axes& axes) {
  return narrow_total(total_of(builder, magnitude(load_wide(input)), input, axes), input.type);
}

Expr integer_sum_of_squares(Builder& builder, const View& input, const Axes& axes) {
  const Expr x = load_wide(input);
  const Expr square = input.type == DataType::i32 ? minimum(x * x, int64_t{1} << 31) : x * x;
  return narrow_total(total_of(builder, square, input, axes), input.type);
}

Expr integer_product(Builder& builder, const View& input, const Axes& axes) {
  const auto product_of = [&](const Expr& factor) {
    return load(reduce_axes(builder, Reduce::Kind::product, factor, input.shape, axes));
  };
  if (input.type != DataType::i32) return product_of(load(input));
  // The estimate tells where even 64 bits have wrapped. A zero makes it 0 or NaN.
  const Expr estimate = product_of(cast(load(input), DataType::f32));
  const Expr rough = cast(clamp(estimate, -0x1p40, 0x1p40), DataType::i64);
  return narrow_total(select(magnitude(estimate) > 0x1p40, rough, product_of(load_wide(input))),
                      input.type);
}

Expr integer_mean(Builder& builder, const View& input, const Axes& axes) {
  const Extent count = mean_divisor(input.shape, axes);
  const Expr x = load_wide(input);
  if (type_size(input.type) < 8) return cast(total_of(builder, x, input, axes) / count, input.type);
  // Neither the quotients nor the remainders can add up to more than 64 bits.
  const Expr remainders = total_of(builder, x % count, input, axes);
  const Expr whole = total_of(builder, x / count, input, axes) + remainders / count;
  const Expr rest = remainders % count;
  return select((whole > 0) & (rest < 0), whole - 1,
                select((whole < 0) & (rest > 0), whole + 1, whole));
}

Expr integer_norm(Builder& builder, const View& input, const Axes& axes) {
  if (type_size(input.type) > 4) fail(ErrorKind::unsupported, "{}", no_wide_norms);
  // The halves of the squares are added up apart. A sum past 2^64 has no root of 32 bits.
  const Expr size = cast(magnitude(load_wide(input)), DataType::u64);
  constexpr int64_t half = int64_t{1} << 32;
  const Expr low = total_of(builder, size * size % half, input, axes);
  const Expr high = total_of(builder, size * size / half, input, axes) + low / half;
  const Expr sum = select(high < half, high * half + low % half, -1);
  // One step of Newton's method from a float's root leaves the root, or one more.
  const Expr rough = cast(apply(Op::sqrt, {cast(sum, DataType::f32)}), DataType::u64) + 1;
  const Expr close = minimum((rough + sum / rough) / 2, half - 1);
  const Expr root = select(close * close > sum, close - 1, close);
  return narrow_total(cast(root, DataType::i64), input.type);
}

}  // namespace embercl
