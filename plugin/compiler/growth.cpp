#include "plugin/compiler/growth.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <unordered_map>

namespace embercl {
namespace {

struct Growth {
  double low = -HUGE_VAL;  // The values that it can take.
  double high = HUGE_VAL;
  std::set<BufferId> follows;  // The tensors with which it grows.
  bool is_wild = false;        // It may outgrow them.
};

Growth bounded(double low, double high) { return {low, high}; }

// As large as the largest of them.
Growth mixed(std::span<const Growth> parts) {
  Growth all{HUGE_VAL, -HUGE_VAL};
  for (const Growth& part : parts) {
    all.low = std::min(all.low, part.low);
    all.high = std::max(all.high, part.high);
    all.follows.insert(part.follows.begin(), part.follows.end());
    all.is_wild = all.is_wild || part.is_wild;
  }
  return all;
}

Growth within(Growth growth, double low, double high) {
  growth.low = std::isnan(low) ? -HUGE_VAL : low;
  growth.high = std::isnan(high) ? HUGE_VAL : high;
  return std::isfinite(growth.low) && std::isfinite(growth.high) ? bounded(low, high) : growth;
}

Growth wild_if(Growth growth, bool condition) {
  growth.is_wild = growth.is_wild || condition;
  return growth;
}

Growth product(std::span<const Growth> in) {
  const Growth both = mixed(in);
  const bool squares = both.follows.size() < in[0].follows.size() + in[1].follows.size();
  std::vector<double> corners;
  for (const double a : {in[0].low, in[0].high}) {
    for (const double b : {in[1].low, in[1].high}) corners.push_back(a == 0 || b == 0 ? 0 : a * b);
  }
  const auto [low, high] = std::ranges::minmax(corners);
  return within(wild_if(both, squares), low, high);
}

Growth quotient(const Growth& dividend, const Growth& divisor) {
  if (divisor.low > 0) return product(std::array{dividend, bounded(0, 1 / divisor.low)});
  return within(wild_if(dividend, !divisor.follows.empty()), -HUGE_VAL, HUGE_VAL);
}

Growth growth_of(const Term& term, std::span<const Growth> in) {
  if (!is_float(term.type)) return {};
  switch (term.op) {
    case Op::scalar: {
      const std::optional<Scalar> number = term.fixed_scalar();
      return number ? within({}, number->real, number->real) : Growth{};
    }
    case Op::result:
      return {.follows = {no_buffer}};
    case Op::load:
    case Op::fetch:
      return repeats_elements(term.view) ? Growth{} : Growth{.follows = {term.view.buffer}};
    case Op::cast:
    case Op::require:
      return in.back();
    case Op::select:
      return mixed(in.subspan(1));
    case Op::add:
      return within(mixed(in), in[0].low + in[1].low, in[0].high + in[1].high);
    case Op::subtract:
      return within(mixed(in), in[0].low - in[1].high, in[0].high - in[1].low);
    case Op::negate:
      return within(in[0], -in[0].high, -in[0].low);
    case Op::abs:
      return within(in[0], 0, std::max(-in[0].low, in[0].high));
    case Op::minimum:
      return within(mixed(in), std::min(in[0].low, in[1].low), std::min(in[0].high, in[1].high));
    case Op::maximum:
      return within(mixed(in), std::max(in[0].low, in[1].low), std::max(in[0].high, in[1].high));
    case Op::clamp:
      return within(mixed(in), std::min(in[1].low, in[2].low), in[2].high);
    case Op::multiply:
      return product(in);
    case Op::divide:
      return quotient(in[0], in[1]);
    case Op::exp:
      return within(wild_if(in[0], !in[0].follows.empty()), 0, std::exp(in[0].high));
    case Op::log1p:
      return within(wild_if(in[0], in[0].low < 0), std::log1p(in[0].low), std::log1p(in[0].high));
    case Op::erf:
    case Op::tanh:
    case Op::sin:
    case Op::cos:
      return bounded(-1, 1);
    default: {
      const Growth all = mixed(in);
      return within(wild_if(all, !all.follows.empty()), -HUGE_VAL, HUGE_VAL);
    }
  }
}

}  // namespace

bool grows_in_proportion(const Expr& expr) {
  std::unordered_map<const Term*, Growth> growths;
  for (const Term* term : terms_of(expr)) {
    std::vector<Growth> inputs;
    inputs.reserve(term->inputs.size());
    for (const Expr& input : term->inputs) inputs.push_back(growths.at(input.get()));
    growths.emplace(term, growth_of(*term, inputs));
  }
  return !growths.at(expr.get()).is_wild;
}

}  // namespace embercl
