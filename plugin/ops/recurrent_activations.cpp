#include "plugin/ops/recurrent_activations.hpp"

#include <algorithm>
#include <optional>

#include "plugin/ops/expect.hpp"
#include "plugin/ops/formulas.hpp"

namespace embercl {
namespace {

// Each function that has a parameter takes the next of a list.
class ParameterList {
 public:
  ParameterList(const Node& node, std::string_view name)
      : name_(name), values_(node.get<std::vector<float>>(name, {})) {}

  float take(std::optional<float> fallback = {}) {
    if (next_ < values_.size()) return values_[next_++];
    if (!fallback) fail(ErrorKind::unsupported, "\"{}\" has too few values", name_);
    return *fallback;
  }
  bool is_empty() const { return values_.empty(); }

 private:
  std::string_view name_;
  std::vector<float> values_;
  size_t next_ = 0;
};

Expr activation_named(const std::string& given, const Expr& x, ParameterList& alphas,
                      ParameterList& betas) {
  const std::string name = lower_case(given);
  if (name == "sigmoid") return sigmoid(x);
  if (name == "tanh") return math(Op::tanh, x);
  if (name == "relu") return relu(x);
  if (name == "softplus") return softplus(x);
  if (name == "softsign") return x / (magnitude(x) + 1);
  if (name == "elu") return elu(x, alphas.take(1));
  if (name == "leakyrelu") return leaky_relu(x, alphas.take(0.01F));
  if (name == "thresholdedrelu") return thresholded_relu(x, alphas.take());
  if (name == "affine") return x * alphas.take() + betas.take();
  if (name == "scaledtanh") return math(Op::tanh, x * betas.take()) * alphas.take();
  if (name == "hardsigmoid") return clamp(x * alphas.take(0.2F) + betas.take(0.5F), 0, 1);
  fail(ErrorKind::unsupported, "the activation \"{}\" is not supported", given);
}

}  // namespace

std::vector<std::vector<Expr>> recurrent_activations(const Node& node, int64_t directions) {
  using Names = std::vector<std::string>;
  const Names defaults = node.is("RNN")   ? Names{"Tanh"}
                         : node.is("GRU") ? Names{"Sigmoid", "Tanh"}
                                          : Names{"Sigmoid", "Tanh", "Tanh"};
  const size_t each = defaults.size();
  Names names = node.get<Names>("activations", {});
  // An RNN's default is two, also for one direction.
  expect(names.empty() || names.size() == each * directions || (each == 1 && names.size() == 2),
         "it has {} activations, but needs {}", names.size(), each * directions);
  if (names.empty()) names = defaults;
  ParameterList alphas(node, "activation_alpha");
  ParameterList betas(node, "activation_beta");
  const bool are_alike =
      alphas.is_empty() && betas.is_empty() &&
      std::ranges::equal(std::span(names).first(each), std::span(names).last(each));

  const Expr x = result(DataType::f32);
  const float limit = node.get<float>("clip", 1);
  expect(limit > 0, "clip is {}, but must be positive", limit);
  const Expr clipped = node.has("clip") ? clamp(x, -limit, limit) : x;
  std::vector<std::vector<Expr>> sets(are_alike ? 1 : directions);
  for (size_t i = 0; i < sets.size() * each; ++i) {
    // An LSTM's memory is not clipped.
    sets[i / each].push_back(
        activation_named(names[i], i % each == 2 ? x : clipped, alphas, betas));
  }
  return sets;
}

}  // namespace embercl
