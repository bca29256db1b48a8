#include "plugin/ops/evaluate.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "base/error.hpp"

namespace embercl {
namespace {

using Scalars = std::vector<Scalar>;

// The offset of each element, in row-major order.
std::vector<int64_t> element_offsets(const View& view) {
  std::vector<int64_t> offsets{view.offset};
  for (int axis = 0; axis < view.rank(); ++axis) {
    std::vector<int64_t> longer;
    longer.reserve(offsets.size() * view.shape[axis]);
    for (const int64_t start : offsets) {
      for (int64_t i = 0; i < view.shape[axis]; ++i)
        longer.push_back(start + i * view.strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

// The table's host code is for signed integers. These are the operations that see a difference.
std::optional<uint64_t> compute_unsigned(Op op, uint64_t a, uint64_t b, uint64_t c) {
  switch (op) {
    case Op::divide:
      return b == 0 ? 0 : a / b;
    case Op::remainder:
      return b == 0 ? 0 : a % b;
    case Op::minimum:
      return std::min(a, b);
    case Op::maximum:
      return std::max(a, b);
    case Op::clamp:
      return std::min(std::max(a, b), c);
    case Op::abs:
      return a;
    case Op::less:
      return a < b ? 1 : 0;
    case Op::less_equal:
      return a <= b ? 1 : 0;
    default:
      return std::nullopt;
  }
}

Scalar compute(const ScalarOp& row, DataType type, Scalar a, Scalar b, Scalar c) {
  if (type == DataType::u64) {
    if (const auto value = compute_unsigned(row.op, a.integer, b.integer, c.integer))
      return {int64_t(*value)};
  }
  if (!is_float(type)) {
    const Scalar value{row.integer(a.integer, b.integer, c.integer)};
    return is_comparison(row.op) ? value : convert(value, DataType::i64, type);
  }
  const float value = row.real(a.real, b.real, c.real);
  return is_comparison(row.op) ? Scalar{int64_t(value)} : Scalar{0, value};
}

Scalars evaluate_term(const Term& term, const std::array<const Scalars*, 3>& in, int64_t count,
                      std::span<const Buffer> buffers) {
  Scalars values(count, term.scalar);
  const auto each = [&](const auto& value_at) {
    for (int64_t i = 0; i < count; ++i) values[i] = value_at(i);
    return std::move(values);
  };
  const View& view = term.view;
  const auto element = [&](int64_t offset) {
    return view.buffer == no_buffer ? Scalar{offset}
                                    : element_of(*buffers[view.buffer].known, offset);
  };
  switch (term.op) {
    case Op::scalar:
      return values;
    case Op::load: {
      const std::vector<int64_t> offsets = element_offsets(view);
      return each([&](int64_t i) { return element(offsets[i]); });
    }
    case Op::fetch: {
      const auto range = offset_range(view);
      return each([&](int64_t i) {
        return element(std::clamp(view.offset + (*in[0])[i].integer, range.first, range.second));
      });
    }
    case Op::require:
      if (std::ranges::count(*in[0], 0, &Scalar::integer) > 0)
        throw Error(ErrorKind::invalid_argument, term.fault);
      return *in[1];
    case Op::cast:
      return each([&](int64_t i) { return convert((*in[0])[i], term.inputs[0]->type, term.type); });
    case Op::select:
      return each([&](int64_t i) { return (*in[(*in[0])[i].integer != 0 ? 1 : 2])[i]; });
    default: {
      const ScalarOp& row = scalar_op(term.op);
      return each([&](int64_t i) {
        return compute(row, term.inputs[0]->type, (*in[0])[i], (*in[1])[i], (*in[2])[i]);
      });
    }
  }
}

}  // namespace

Scalar element_of(const Tensor& tensor, int64_t index) {
  return is_float(tensor.type) ? Scalar{0, float(tensor.real_at(index))}
                               : Scalar{tensor.integer_at(index)};
}

std::vector<Scalar> evaluate(const Expr& expr, int64_t count, std::span<const Buffer> buffers) {
  if (count == 0) return {};
  std::unordered_map<const Term*, Scalars> values;
  for (const Term* term : terms_of(expr)) {
    // An operation ignores the inputs that it lacks, so the last stands in for them.
    std::array<const Scalars*, 3> inputs{};
    for (size_t i = 0; i < inputs.size() && !term->inputs.empty(); ++i) {
      inputs[i] = &values.at(term->inputs[std::min(i, term->inputs.size() - 1)].get());
    }
    values.emplace(term, evaluate_term(*term, inputs, count, buffers));
  }
  return std::move(values.at(expr.get()));
}

std::vector<Scalar> reduce_rows(Reduce::Kind kind, std::span<const Scalar> values, int64_t rows,
                                DataType type) {
  static constexpr std::array ops{Op::add, Op::multiply, Op::maximum, Op::minimum};
  const ScalarOp& row = scalar_op(ops.at(size_t(kind)));
  Scalars totals(rows, neutral_value(kind, type));
  for (size_t i = 0; i < totals.size(); ++i) {
    const size_t columns = values.size() / totals.size();
    double sum = 0;  // A long sum would drift in a float.
    for (const Scalar& value : values.subspan(i * columns, columns)) {
      totals[i] = compute(row, type, totals[i], value, {});
      sum += value.real;
    }
    if (kind == Reduce::Kind::sum) totals[i].real = float(sum);
  }
  return totals;
}

void store_values(std::span<const Scalar> values, const View& view, std::span<std::byte> bytes) {
  if (values.empty()) return;
  const size_t size = type_size(view.type);
  const std::vector<int64_t> offsets = element_offsets(view);
  for (size_t i = 0; i < values.size(); ++i) {
    const uint16_t half = view.type == DataType::f16 ? float_to_half(values[i].real) : 0;
    // A narrow integer is the first bytes of a wide one on the little-endian hosts that are
    // supported.
    const void* from = &values[i].integer;
    if (view.type == DataType::f32) from = &values[i].real;
    if (view.type == DataType::f16) from = &half;
    std::memcpy(&bytes[offsets[i] * size], from, size);
  }
}

}  // namespace embercl
