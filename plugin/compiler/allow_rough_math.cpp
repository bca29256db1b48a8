#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/ops/exact_math.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// Whether the last bit of an input can move the output by a whole step. The branches of an If are
// not looked into.
bool has_steps(const Node& node, const Graph& graph) {
  if (node.is("Cast")) return !is_float(DataType(node.get<int64_t>("to")));
  if (node.is("CastLike")) return !is_float(declared_type(node, graph, 1));
  return is_among(node.op,
                  "Floor Ceil Round Mod Sign Equal Less LessOrEqual Greater GreaterOrEqual If "
                  "QuantizeLinear QLinearConv QLinearMatMul");
}

}  // namespace

void allow_rough_math(Graph& graph) {
  std::vector<bool> last_bit_shows(graph.values.size());
  for (const ValueId output : graph.outputs) last_bit_shows[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const Operator* row = find_operator(*node);
    const bool shows = std::ranges::any_of(
        node->outputs, [&](ValueId value) { return value != no_value && last_bit_shows[value]; });
    if (!shows && is_among(node->op, "Div Reciprocal Sqrt")) {
      node->attributes[may_be_rough] = int64_t{1};
    }
    // The multiplies and normalizations do not fold, and round otherwise than the CPU anyway.
    if (row == nullptr || !(has_steps(*node, graph) || (shows && row->folds))) continue;
    if (node->is("If")) {
      for (const ValueId value : values_read(*node)) last_bit_shows[value] = true;
    }
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->inputs[i] != no_value && !contains(row->shape_inputs, i)) {
        last_bit_shows[node->inputs[i]] = true;
      }
    }
  }
}

}  // namespace embercl
