#include "kernel_selector/primitives/size_program.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"

namespace embercl {
namespace {

std::string step_text(const SizeStep& step) {
  std::vector<std::string> operands;
  operands.reserve(step.operands.size());
  for (const Size operand : step.operands) operands.push_back(size_formula(operand));
  using enum SizeStep::Kind;
  if (step.kind == computed) return sprint("s{} = {}({})", step.slot, step.name, join(operands));
  const char* sign = step.kind == sum        ? " + "
                     : step.kind == product  ? " * "
                     : step.kind == quotient ? " / "
                     : step.kind == equal    ? " == "
                     : step.kind == unequal  ? " != "
                     : step.kind == less     ? " < "
                                             : " >= ";
  return (step.is_guard() ? "guard " : sprint("s{} = ", step.slot)) + join(operands, sign);
}

}  // namespace

std::vector<int64_t> sizes_at(std::span<const Size> sizes, SizeValues values) {
  std::vector<int64_t> numbers;
  numbers.reserve(sizes.size());
  for (const Size size : sizes) numbers.push_back(size.at(values));
  return numbers;
}

std::string size_formula(Size size) {
  if (size.is_fixed()) return sprint("{}", size.factor);
  return size.factor == 1 ? sprint("s{}", size.slot) : sprint("{}*s{}", size.factor, size.slot);
}

std::optional<int64_t> SizeStep::compute(SizeValues values) const {
  std::array<int64_t, most_function_arguments> in{};
  int64_t total = kind == Kind::product ? 1 : 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    int64_t operand = 0;
    if (__builtin_mul_overflow(operands[i].factor, values[operands[i].slot], &operand) ||
        (kind == Kind::sum && __builtin_add_overflow(total, operand, &total)) ||
        (kind == Kind::product && __builtin_mul_overflow(total, operand, &total))) {
      return std::nullopt;
    }
    if (i < in.size()) in[i] = operand;
  }
  switch (kind) {
    case Kind::quotient:
      if (in[1] == 0 || in[0] == std::numeric_limits<int64_t>::min()) return std::nullopt;
      return in[0] / in[1];
    case Kind::computed:
      return function(std::span(in).first(operands.size()));
    case Kind::equal:
      return in[0] == in[1];
    case Kind::unequal:
      return in[0] != in[1];
    case Kind::less:
      return in[0] < in[1];
    case Kind::at_least:
      return in[0] >= in[1];
    default:
      return total;
  }
}

std::optional<size_t> SizeProgram::first_unmet(std::span<const int64_t> given,
                                               std::vector<int64_t>& values) const {
  values.resize(slots);
  values[0] = 1;
  std::ranges::copy(given.first(variables.size()), values.begin() + 1);
  for (size_t i = 0; i < checks.size(); ++i) {
    const std::optional<int64_t> value = checks[i].compute(values);
    if (!value || (checks[i].is_guard() && *value == 0)) return i;
    if (!checks[i].is_guard()) values[checks[i].slot] = *value;
  }
  return std::nullopt;
}

bool SizeProgram::evaluate(std::span<const int64_t> given, std::vector<int64_t>& values) const {
  if (first_unmet(given, values)) return false;
  for (const SizeStep& step : rest) {
    const std::optional<int64_t> value = step.compute(values);
    if (!value) return false;
    values[step.slot] = *value;
  }
  return true;
}

std::string SizeProgram::text() const {
  std::string lines;
  for (size_t i = 0; i < variables.size(); ++i) lines += sprint("s{} = {}\n", i + 1, variables[i]);
  for (const SizeStep& step : checks) lines += step_text(step) + "\n";
  for (const SizeStep& step : rest) lines += step_text(step) + "\n";
  return lines;
}

}  // namespace embercl
