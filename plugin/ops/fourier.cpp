// DFT and STFT. A complex tensor ends in an axis of its two parts, and a real one in an axis of 1.
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <numbers>

#include "plugin/ops/operator.hpp"
#include "plugin/ops/turns.hpp"

namespace embercl {
namespace {

// Beyond this prime factor, three transforms of a power of two cost less.
constexpr int64_t largest_direct_factor = 256;

int64_t has_large_factor(std::span<const int64_t> in) {
  int64_t rest = in[0];
  for (int64_t factor = 2; factor <= largest_direct_factor && rest > 1; ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  return rest > 1 ? 1 : 0;
}

// f32 [count, 2], of `point(i, count)`.
template <class Point>
View complex_table(Builder& builder, Extent count, Point point) {
  const auto write = [point](std::span<const int64_t> in, std::byte* bytes) {
    for (int64_t i = 0; i < in[0]; ++i) {
      const std::complex<float> value(point(i, in[0]));
      std::memcpy(bytes + i * sizeof value, &value, sizeof value);
    }
  };
  return builder.table(DataType::f32, {count, 2}, {{count}, write});
}

// Unlike `turn_of`, it is 1e-16 off the axis at half a turn. Otherwise a real signal's highest bin
// would be 0 in both parts whenever its real part rounds to 0, and exporters write a phase as
// atan(imaginary / real). On the CPU provider, rounding errors keep that from being NaN.
std::complex<double> root_of_unity(int64_t part, int64_t whole) {
  return std::polar(1.0, 2 * std::numbers::pi * double(part) / double(whole));
}

Extents with_last_extents(Extents shape, Extent elements, Extent parts) {
  shape[shape.size() - 2] = elements;
  shape.back() = parts;
  return shape;
}

struct ComplexExpr {
  Expr real;
  Expr imaginary;

  ComplexExpr conjugate() const { return {real, -imaginary}; }
  // Over a shape that ends in the parts.
  Expr over(const Extents& shape) const {
    return select(coordinate(shape, int(shape.size()) - 1) < 1, real, imaginary);
  }
};

ComplexExpr operator*(const ComplexExpr& a, const ComplexExpr& b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

ComplexExpr load_complex(const View& view) {
  const auto part = [&](int index) {
    return cast(load(slice(view, view.rank() - 1, index, 1)), DataType::f32);
  };
  return {part(0), view.extent(-1) == 2 ? part(1) : Expr(0.0)};
}

// Element `index` of each row, or zero past its end. `shape` is that of the index.
ComplexExpr fetch_complex(const View& view, const Expr& index, const Extents& shape) {
  const View wide = broadcast(view, with_last_extents(shape, view.extent(-2), view.extent(-1)));
  const Expr distance =
      linear_index(shape, with_last_extents(wide.strides, 0, 0)) + index * view.stride(-2);
  const auto part = [&](int which) {
    const Expr value = fetch(view, distance + which * view.stride(-1));
    return select(index < view.extent(-2), cast(value, DataType::f32), 0);
  };
  return {part(0), view.extent(-1) == 2 ? part(1) : Expr(0.0)};
}

Expr element_index(const Extents& shape) { return coordinate(shape, int(shape.size()) - 2); }

// `shape` is the signal's, [rows..., length, 2].
View direct_transform(Builder& builder, const ComplexExpr& signal, const Extents& shape,
                      bool inverse, Extent kept, Extent parts) {
  if (element_count(shape) > std::numeric_limits<int32_t>::max()) {
    fail(ErrorKind::unsupported, "a transform of shape {} is past the limit of 2^31 - 1 elements",
         shape_text(shape));
  }
  const Expr source =
      change_loads(signal.over(shape), [&](const View& view) { return broadcast(view, shape); });
  View output = builder.allocate(DataType::f32, with_last_extents(shape, kept, parts));
  builder.emit({.operation = Fourier{inverse},
                .inputs = {complex_table(builder, shape[shape.size() - 2], root_of_unity)},
                .source = source,
                .output = output});
  return output;
}

// Bluestein's way: as 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp, which
// may be padded to any length.
View chirp_transform(Builder& builder, const ComplexExpr& signal, const Extents& shape,
                     bool inverse, Extent kept, Extent parts) {
  const Extent length = shape[shape.size() - 2];
  const Extent padded =
      computed("bit_ceil", std::array{2 * length}, [](std::span<const int64_t> in) {
        return int64_t(std::bit_ceil(uint64_t(std::clamp<int64_t>(in[0], 1, int64_t{1} << 40))));
      });
  const View chirp = complex_table(builder, length, [inverse](int64_t i, int64_t count) {
    const std::complex<double> point = turn_of(i * i, 2 * count);
    return inverse ? point : std::conj(point);
  });
  const Extents row{padded, 2};
  const Expr distance = minimum(element_index(row), padded - element_index(row));
  const View filter = direct_transform(builder, fetch_complex(chirp, distance, row).conjugate(),
                                       row, false, padded, 2);
  const Extents wide = with_last_extents(shape, padded, 2);
  const View chirped = builder.map((signal * load_complex(chirp)).over(shape), shape);
  const View spectrum = direct_transform(builder, fetch_complex(chirped, element_index(wide), wide),
                                         wide, false, padded, 2);
  const View sums =
      direct_transform(builder, load_complex(spectrum) * load_complex(filter), wide, true, kept, 2);
  const Extents narrow = with_last_extents(shape, kept, parts);
  const ComplexExpr product = load_complex(sums) * load_complex(slice(chirp, 0, 0, kept));
  return builder.map(product.over(narrow) / padded, narrow);
}

View fourier_transform(Builder& builder, const ComplexExpr& signal, const Extents& shape,
                       bool inverse, Extent kept, Extent parts) {
  const Extent length = shape[shape.size() - 2];
  const bool chirps = computed("has_large_factor", std::array{length}, has_large_factor) != 0;
  return (chirps ? chirp_transform : direct_transform)(builder, signal, shape, inverse, kept,
                                                       parts);
}

void expect_parts(const View& signal) {
  expect(signal.extent(-1) == 1 || signal.extent(-1) == 2,
         "a signal of shape {} is neither real nor complex", shape_text(signal.shape));
}

// The whole spectrum of a real signal, from its first half.
ComplexExpr mirrored_spectrum(const View& half, const Extents& shape) {
  const Extent length = shape[shape.size() - 2];
  const Expr index = element_index(shape);
  const ComplexExpr value = fetch_complex(half, minimum(index, length - index), shape);
  return {value.real, select(index <= length / 2, value.imaginary, -value.imaginary)};
}

void lower_dft(Lowering& op) {
  const View& input = op.input(0, 2);
  expect_parts(input);
  const int rank = input.rank();
  const int64_t named = op.node.opset < 20 ? op.integer("axis", 1)
                        : op.has_input(2)  ? pin(op.single_extent(2))
                                           : -2;
  const int axis = resolve_axis(named, rank);
  expect(axis < rank - 1, "the axis {} holds the parts of its numbers", named);
  Axes order = with_axis_last(axis, rank - 1);
  order.push_back(rank - 1);
  const View rows = permute(input, order);

  const bool is_inverse = op.flag("inverse");
  const bool gives_real = is_inverse && op.flag("onesided");
  const bool gives_half = !is_inverse && op.flag("onesided");
  const Extent given = rows.extent(-2);
  const Extent length = op.has_input(1) ? op.single_extent(1) : gives_real ? 2 * given - 2 : given;
  const bool is_empty = length == 0 && !gives_half && !op.has_input(1);
  expect(length > 0 || is_empty, "the length of its transform is {}", length);
  const Extents shape = with_last_extents(rows.shape, length, 2);
  const ComplexExpr signal = gives_real ? mirrored_spectrum(rows, shape)
                             : same(length, given)
                                 ? load_complex(rows)
                                 : fetch_complex(rows, element_index(shape), shape);
  const View sums = fourier_transform(op.builder, signal, shape, is_inverse,
                                      gives_half ? length / 2 + 1 : length, gives_real ? 1 : 2);
  const Expr value = load(permute(sums, inverse(order)));
  op.set_output(0, cast(is_inverse ? value / length : value, input.type));
}

void lower_stft(Lowering& op) {
  View signal = op.input(0, 2);
  // ONNX Runtime also takes a real signal without its last axis.
  if (signal.rank() == 2)
    signal = op.builder.reshape(signal, {signal.shape[0], signal.shape[1], 1});
  expect(signal.rank() == 3, "a signal of shape {} has too many axes", shape_text(signal.shape));
  expect_parts(signal);
  const bool gives_half = op.flag("onesided", true);
  expect(op.has_input(2) || op.has_input(3), "it needs a window or a frame length");
  const Extent step = op.single_extent(1);
  const Extent length = op.has_input(3) ? op.single_extent(3) : op.input(2).count();
  expect(step > 0, "the step between frames is {}", step);
  expect(length > 0 && length <= signal.shape[1], "a frame of {} does not fit a signal of {}",
         length, signal.shape[1]);

  View frames = signal;
  frames.shape = {signal.shape[0], (signal.shape[1] - length) / step + 1, length, signal.shape[2]};
  frames.strides.insert(frames.strides.begin() + 1,
                        signal.strides[1] * lesser(step, signal.shape[1]));
  ComplexExpr value = load_complex(frames);
  if (op.has_input(2)) {
    expect(op.input(2).shape == Extents{length}, "a window of shape {} does not suit frames of {}",
           shape_text(op.input(2).shape), length);
    const Expr weight = cast(load(along_axis(op.input(2), 0, 2)), DataType::f32);
    value.real = value.real * weight;
    if (signal.extent(-1) == 2) value.imaginary = value.imaginary * weight;
  }
  const View sums = fourier_transform(op.builder, value, with_last_extents(frames.shape, length, 2),
                                      false, gives_half ? length / 2 + 1 : length, 2);
  op.set_output(0, cast(load(sums), signal.type));
}

}  // namespace

void add_fourier_operators(OperatorTable& table) {
  table["DFT"] = {.lower = lower_dft,
                  .attributes = "axis inverse onesided",
                  .host_inputs = inputs_at(1, 2),
                  .floats_only = true};
  table["STFT"] = {.lower = lower_stft,
                   .attributes = "onesided",
                   .host_inputs = inputs_at(1, 3),
                   .floats_only = true};
}

}  // namespace embercl
