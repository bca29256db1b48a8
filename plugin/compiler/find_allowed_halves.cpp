// A half is off by a share of its value, which is harmless only where values count in proportion.
// A position or an angle of 4,000 would be off by 2.
#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// Each node after those that it reads, with the nodes of its bodies before it.
void flatten(const Body& body, std::vector<const Node*>& nodes) {
  for (const Node& node : body.nodes) {
    for (const Body* inner : nested_bodies(node)) flatten(*inner, nodes);
    nodes.push_back(&node);
  }
}

// The values whose elements go into the node's outputs, but for the inputs in `except`.
std::vector<ValueId> data_read(const Node& node, InputSet except = 0) {
  const Operator& row = *find_operator(node);
  std::vector<ValueId> read;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != no_value && !contains(row.shape_inputs | row.host_inputs | except, i))
      read.push_back(node.inputs[i]);
  }
  for (const Body* body : nested_bodies(node))
    read.insert(read.end(), body->outputs.begin(), body->outputs.end());
  return read;
}

// Whether it carries its inputs' values on, with no weighted sum or normalization between.
bool passes_values_on(const Node& node) {
  return find_operator(node)->folds || is_among(node.op, "CumSum CumProd");
}

// Whether an input's error counts as it is, however large the input.
bool needs_absolute_accuracy(const Node& node, const Graph& graph, size_t input) {
  if (node.is("Cast")) return !is_float(held_type(DataType(node.get<int64_t>("to"))));
  if (node.is("CastLike")) return input == 0 && !is_float(declared_type(node, graph, 1));
  if (node.is("GridSample")) return input == 1;
  if (node.is("RoiAlign")) return input == 1;
  if (node.is("DeformConv")) return input == 2;
  return is_among(node.op, "Sin Cos Tan Floor Ceil Round Mod Equal OneHot AffineGrid BitCast");
}

// What a value is made of. A mixture is of its last kind in this order.
enum class Makings { constants, positions, signals };

class HalfAnalysis {
 public:
  explicit HalfAnalysis(const Graph& graph)
      : graph_(graph), makings_(graph.values.size()), is_delicate_(graph.values.size()) {
    flatten(graph, nodes_);
    for (const ValueId input : graph.inputs) {
      const DataType type = held_type(graph.values[input].type);
      makings_[input] =
          is_float(type) || type_size(type) == 1 ? Makings::signals : Makings::positions;
    }
  }

  std::vector<bool> run() {
    for (const Node* node : nodes_) trace_makings(*node);
    std::vector<bool> allowed(graph_.values.size());
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      const bool is_delicate = trace_delicacy(**node);
      const std::vector<ValueId> factors = data_read(**node, find_operator(**node)->index_inputs);
      const bool multiplies_positions =
          !passes_values_on(**node) && std::ranges::any_of(factors, [&](ValueId value) {
            return makings_[value] == Makings::positions;
          });
      allowed[(*node)->outputs[0]] = !is_delicate && !multiplies_positions;
    }
    return allowed;
  }

 private:
  Makings makings_of(const Node& node) const {
    if (is_among(node.op, "Range Shape Size ArgMax ArgMin")) return Makings::positions;
    Makings mixture = Makings::constants;
    for (const ValueId value : data_read(node)) mixture = std::max(mixture, makings_[value]);
    if (mixture == Makings::constants) return mixture;
    // An index picks elements, and leaves no trace of its own size in them.
    if (node.op == "GatherCodes") return Makings::signals;
    const bool looks_up = node.op.starts_with("Gather") && node.input(0) != no_value;
    if (looks_up)
      return makings_[node.inputs[0]] == Makings::positions ? Makings::positions : Makings::signals;
    const bool is_bounded = is_among(node.op, "Sin Cos Tanh Sigmoid OneHot");
    return passes_values_on(node) && !is_bounded ? mixture : Makings::signals;
  }

  void trace_makings(const Node& node) {
    const Makings makings = makings_of(node);
    for (const ValueId output : node.outputs) {
      if (output != no_value) makings_[output] = makings;
    }
  }

  // Returns whether an output of the node needs absolute accuracy.
  bool trace_delicacy(const Node& node) {
    const bool is_delicate = std::ranges::any_of(
        node.outputs, [&](ValueId value) { return value != no_value && is_delicate_[value]; });
    if (is_delicate && passes_values_on(node)) {
      for (const ValueId value : data_read(node)) is_delicate_[value] = true;
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != no_value && needs_absolute_accuracy(node, graph_, i))
        is_delicate_[node.inputs[i]] = true;
    }
    return is_delicate;
  }

  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::vector<Makings> makings_;
  std::vector<bool> is_delicate_;
};

}  // namespace

std::vector<bool> find_allowed_halves(const Graph& graph) { return HalfAnalysis(graph).run(); }

}  // namespace embercl
