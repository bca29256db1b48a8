#include "plugin/compiler/stage_turns.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "plugin/ops/operator.hpp"
#include "plugin/ops/support.hpp"

namespace embercl {
namespace {

void collect_inner_values(const Node& node, std::unordered_set<ValueId>& inner) {
  for (const Body* body : nested_bodies(node)) {
    inner.insert(body->inputs.begin(), body->inputs.end());
    for (const Node& nested : body->nodes) {
      inner.insert(nested.outputs.begin(), nested.outputs.end());
      collect_inner_values(nested, inner);
    }
  }
}

}  // namespace

std::vector<ValueId> free_values(const Node& node) {
  std::unordered_set<ValueId> inner;
  collect_inner_values(node, inner);
  std::vector<ValueId> read = values_read(node);
  std::erase_if(read, [&](ValueId value) { return inner.contains(value); });
  return read;
}

TurnFinder::TurnFinder(const Graph& graph)
    : is_sequence_(find_sequences(graph)), is_only_on_device_(graph.values.size()) {}

bool TurnFinder::fetches(const Node& node, size_t input) const {
  return node.inputs[input] != no_value && is_only_on_device_[node.inputs[input]] &&
         contains(find_operator(node)->host_inputs, input);
}

// Returns whether the node runs between plans.
bool TurnFinder::visit(const Node& node) {
  const Operator& definition = *find_operator(node);
  bool is_between = definition.runs_between_plans;
  bool on_device = !definition.folds;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == no_value || contains(definition.shape_inputs, i)) continue;
    on_device = on_device || is_only_on_device_[node.inputs[i]];
  }
  for (const Body* body : nested_bodies(node)) {
    // The first input of a loop's body counts its rounds.
    for (size_t i = 1; i < body->inputs.size(); ++i) is_only_on_device_[body->inputs[i]] = true;
    is_between = !find(*body).is_one_plan || is_between;
    for (const ValueId output : body->outputs) on_device = on_device || is_only_on_device_[output];
  }
  for (const ValueId output : node.outputs)
    is_between = is_between || (output != no_value && is_sequence_[output]);
  for (const ValueId output : node.outputs) {
    if (output != no_value) is_only_on_device_[output] = on_device || is_between;
  }
  return is_between;
}

Turns TurnFinder::find(const Body& body) {
  Turns turns;
  std::unordered_map<ValueId, Turn> made_in;
  const auto turn_of = [&](ValueId value) {
    const auto found = made_in.find(value);
    return found == made_in.end() ? 0 : found->second;
  };
  for (const Node& node : body.nodes) {
    const bool is_between = visit(node);
    Turn turn = 0;
    for (const ValueId value : values_read(node)) turn = std::max(turn, turn_of(value));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!fetches(node, i)) continue;
      turn = std::max(turn, turn_of(node.inputs[i]) + !is_between);
      turns.is_one_plan = false;
    }
    turn += (turn % 2 == 0) != is_between;
    turns.is_one_plan = turns.is_one_plan && !is_between;
    turns.of_nodes.push_back(turn);
    for (const ValueId output : node.outputs) made_in[output] = turn;
  }
  return turns;
}

}  // namespace embercl
