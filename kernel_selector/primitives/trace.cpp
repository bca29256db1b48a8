#include "kernel_selector/primitives/trace.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"

namespace embercl {
namespace {

constexpr double typical_variable = 64;

Size raw_size(Extent extent) {
  return {extent.factor(), extent.symbol() == nullptr ? 0 : extent.symbol()->slot};
}

SizeStep step_on(SizeStep::Kind kind, std::span<const Extent> operands) {
  SizeStep step{kind};
  step.operands.reserve(operands.size());
  for (const Extent operand : operands) step.operands.push_back(raw_size(operand));
  return step;
}

// Every symbol is above 1, so that of two strides the outer is always the greater.
double typical_value(const Symbol& symbol) {
  if (symbol.is_opaque()) return typical_variable;
  const bool adds = symbol.kind == Symbol::Kind::sum;
  double total = adds ? 0 : 1;
  for (const Extent operand : symbol.operands) {
    const double size = std::abs(double(operand.factor())) *
                        (operand.symbol() == nullptr ? 1 : operand.symbol()->typical);
    total = adds ? total + size : total * size;
  }
  return total;
}

}  // namespace

Symbol& Trace::add(SizeStep step, std::span<const Extent> operands, int64_t value) {
  step.slot = uint32_t(values_.size());
  Symbol& symbol = symbols_.emplace_back(
      Symbol{this, step.kind, step.slot, {operands.begin(), operands.end()}, value});
  symbol.typical = typical_value(symbol);
  symbol.is_positive = !symbol.is_opaque() && std::ranges::all_of(operands, [](Extent operand) {
    return operand.factor() > 0 && (operand.symbol() == nullptr || operand.symbol()->is_positive);
  });
  symbol.resolved = {1, &symbol};
  symbol.resolved_after = replacements_;
  step_of_.push_back(steps_.size());
  steps_.push_back(std::move(step));
  values_.push_back(value);
  is_kept_.push_back(false);
  return symbol;
}

Extent Trace::variable(std::string name, int64_t value) {
  return {1, &add({.name = std::move(name)}, {}, value)};
}

std::pair<const Symbol*&, bool> Trace::entry(SizeStep::Kind kind, std::span<const Extent> operands,
                                             std::string_view name) {
  key_.assign({char(kind), char(operands.size())});
  for (const Extent operand : operands) {
    const std::array<int64_t, 2> words{operand.factor(), raw_size(operand).slot};
    key_.append(reinterpret_cast<const char*>(words.data()), sizeof(words));
  }
  const auto [found, is_new] = known_.try_emplace(key_ += name);
  return {found->second, is_new};
}

const Symbol* Trace::intern(Symbol::Kind kind, std::span<const Extent> operands,
                            std::string_view name, SizeFunction function) {
  const Symbol*& symbol = entry(kind, operands, name).first;
  if (symbol != nullptr) return symbol;
  SizeStep step = step_on(kind, operands);
  step.name = name.substr(0, name.find(' '));
  step.function = std::move(function);
  const std::optional<int64_t> value = step.compute(values_);
  if (!value) fail(ErrorKind::unsupported, "a size does not fit in 64 bits");
  return symbol = &add(std::move(step), operands, *value);
}

void Trace::guard(SizeStep::Kind relation, Extent a, Extent b) {
  const std::array operands{a, b};
  if (entry(relation, operands, {}).second) steps_.push_back(step_on(relation, operands));
}

void Trace::replace(const Symbol& symbol, Extent replacement) {
  symbol.replacement = replacement;
  ++replacements_;
}

const std::string& Trace::name_of(const Symbol& symbol) const {
  return steps_[step_of_[symbol.slot]].name;
}

SizeProgram Trace::program() const {
  std::vector<bool> is_checked(values_.size());
  std::vector<bool> is_kept = is_kept_;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    for (const Size operand : step->operands) {
      if (step->is_guard() || is_checked[step->slot]) is_checked[operand.slot] = true;
      if (!step->is_guard() && is_kept[step->slot]) is_kept[operand.slot] = true;
    }
  }
  SizeProgram program{values_.size()};
  for (const SizeStep& step : steps_) {
    if (step.kind == SizeStep::Kind::variable) {
      program.variables.push_back(step.name);
    } else if (step.is_guard() || is_checked[step.slot]) {
      program.checks.push_back(step);
    } else if (is_kept[step.slot]) {
      program.rest.push_back(step);
    }
  }
  program.pack();
  return program;
}

}  // namespace embercl
