#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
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
                  "BitCast QuantizeLinear QLinearConv QLinearMatMul");
}

}  // namespace

std::vector<bool> find_rough_math(const Graph& graph) {
  std::vector<bool> may_be_rough(graph.values.size());
  std::vector<bool> last_bit_shows(graph.values.size());
  for (const ValueId output : graph.outputs) last_bit_shows[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const Operator* row = find_operator(*node);
    const bool shows = std::ranges::any_of(
        node->outputs, [&](ValueId value) { return value != no_value && last_bit_shows[value]; });
    may_be_rough[node->outputs[0]] = !shows;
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
  return may_be_rough;
}

}  // namespace embercl
