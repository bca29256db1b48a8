// Control flow and sequences. An If whose branches fit into the plan around it is decided while
// planning. All else runs between plans.
#include <algorithm>

#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

using BodyPointer = std::shared_ptr<const Body>;

void lower_if(Lowering& op) {
  const std::vector<int64_t> condition = op.integers(0);
  expect(condition.size() == 1, "its condition has {} elements", condition.size());
  op.inline_body(*op.node.get<BodyPointer>(condition[0] != 0 ? "then_branch" : "else_branch"));
}

std::string check_body(const Body& body, size_t inputs, size_t outputs) {
  if (body.inputs.size() == inputs && body.outputs.size() == outputs) return {};
  return sprint("its body has {} inputs and {} outputs, where it needs {} and {}",
                body.inputs.size(), body.outputs.size(), inputs, outputs);
}

std::string check_if(const Node& node, const Graph& /*graph*/) {
  if (node.input(0) == no_value) return "its condition is missing";
  const std::string fault =
      check_body(*node.get<BodyPointer>("then_branch"), 0, node.outputs.size());
  return fault.empty() ? check_body(*node.get<BodyPointer>("else_branch"), 0, node.outputs.size())
                       : fault;
}

std::string check_loop(const Node& node, const Graph& /*graph*/) {
  const size_t carried = std::max<size_t>(node.inputs.size(), 2) - 2;
  if (node.outputs.size() < carried) return "it has fewer outputs than it carries values";
  for (size_t i = 2; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == no_value) return sprint("input {} is missing", i);
  }
  return check_body(*node.get<BodyPointer>("body"), carried + 2, node.outputs.size() + 1);
}

// A Scan is a Loop that gathers a slice of each input, between the reversals and transposes that
// its attributes ask for.
class ScanWriter {
 public:
  ScanWriter(const Node& scan, Graph& graph)
      : scan_(scan),
        graph_(graph),
        body_(*scan.get<BodyPointer>("body")),
        states_(scan.inputs.size() - scan.get<int64_t>("num_scan_inputs")) {}

  std::vector<Node> run() && {
    const auto first_slice = body_.inputs.begin() + ptrdiff_t(states_);
    Body round{.inputs = {scalar_input(DataType::i64), scalar_input(DataType::boolean)},
               .outputs = body_.outputs};
    round.inputs.insert(round.inputs.end(), body_.inputs.begin(), first_slice);
    round.outputs.insert(round.outputs.begin(), round.inputs[1]);
    Node loop{scan_.name, "Loop", "", opset, {no_value, no_value}};
    loop.inputs.insert(loop.inputs.end(), scan_.inputs.begin(),
                       scan_.inputs.begin() + ptrdiff_t(states_));

    std::vector<ValueId> lengths;
    for (size_t i = 0; states_ + i < scan_.inputs.size(); ++i) {
      const int64_t axis = setting("scan_input_axes", i);
      ValueId whole = scan_.inputs[states_ + i];
      if (setting("scan_input_directions", i) != 0) whole = reversed(whole, axis);
      lengths.push_back(add("Gather", {add("Shape", {whole}), list(axis)}));
      round.nodes.push_back({scan_.name,
                             "Gather",
                             "",
                             opset,
                             {whole, round.inputs[0]},
                             {first_slice[ptrdiff_t(i)]},
                             {{"axis", axis}}});
    }
    // With inputs of unequal lengths, the Gather from a shorter one fails.
    loop.inputs[0] = add("Max", lengths);
    round.nodes.insert(round.nodes.end(), body_.nodes.begin(), body_.nodes.end());
    loop.attributes["body"] = std::make_shared<const Body>(std::move(round));
    for (const ValueId output : scan_.outputs) {
      const DataType type = output == no_value ? DataType::undefined : graph_.values[output].type;
      loop.outputs.push_back(graph_.add_value({.type = type}));
    }
    nodes_.push_back(loop);
    for (size_t i = 0; i < scan_.outputs.size(); ++i) {
      if (scan_.outputs[i] != no_value) add_output(i, loop.outputs[i]);
    }
    return std::move(nodes_);
  }

 private:
  static constexpr int opset = 21;

  int64_t setting(std::string_view attribute, size_t index) const {
    const Shape given = scan_.get<Shape>(attribute, {});
    return index < given.size() ? given[index] : 0;
  }

  ValueId scalar_input(DataType type) { return graph_.add_value({"", type, dimensions({})}); }
  ValueId list(int64_t value) {
    return graph_.add_constant("", Tensor::from_values<int64_t>(DataType::i64, {1}, {value}));
  }

  ValueId add(const char* op, std::vector<ValueId> inputs) {
    nodes_.push_back({scan_.name, op, "", opset, std::move(inputs), {graph_.add_value({})}});
    return nodes_.back().outputs[0];
  }

  ValueId reversed(ValueId value, int64_t axis) {
    return add("Slice", {value, list(-1), list(INT64_MIN), list(axis), list(-1)});
  }

  void add_output(size_t index, ValueId value) {
    const bool is_stacked = index >= states_;
    if (is_stacked && setting("scan_output_directions", index - states_) != 0)
      value = reversed(value, 0);
    const int64_t axis = is_stacked ? setting("scan_output_axes", index - states_) : 0;
    nodes_.push_back({scan_.name, "Identity", "", opset, {value}, {scan_.outputs[index]}});
    if (axis == 0) return;
    nodes_.back().op = "MoveFirstAxis";
    nodes_.back().domain = compiler_domain;
    nodes_.back().attributes["axis"] = axis;
  }

  const Node& scan_;
  Graph& graph_;
  const Body& body_;
  size_t states_;
  std::vector<Node> nodes_;
};

std::string check_scan(const Node& node, const Graph& /*graph*/) {
  const int64_t scanned = node.get<int64_t>("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(node.inputs) ||
      node.outputs.size() < node.inputs.size() - scanned)
    return sprint("it cannot scan {} of its {} inputs", scanned, node.inputs.size());
  if (std::ranges::count(node.inputs, no_value) > 0) return "an input is missing";
  for (const char* list :
       {"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"})
    node.get<Shape>(list, {});
  return check_body(*node.get<BodyPointer>("body"), node.inputs.size(), node.outputs.size());
}

void lower_move_first_axis(Lowering& op) {
  const View& input = op.input(0, 1);
  Axes order = all_axes(input.rank());
  const int axis = resolve_axis(op.integer("axis", 0), input.rank());
  std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
  op.set_output(0, permute(input, order));
}

}  // namespace

void add_control_operators(OperatorTable& table) {
  table["If"] = {.lower = lower_if,
                 .attributes = "then_branch else_branch",
                 .host_inputs = inputs_at(0),
                 .folds = true,
                 .check = check_if};
  table["Loop"] = {.attributes = "body",
                   .may_omit_first_output = true,
                   .runs_between_plans = true,
                   .check = check_loop};
  table["Scan"] = {
      .attributes =
          "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
          "scan_output_directions",
      .since = 9,
      .may_omit_first_output = true,
      .expand = [](const Node& node, Graph& graph) { return ScanWriter(node, graph).run(); },
      .check = check_scan};
  table["embercl.MoveFirstAxis"] = {.lower = lower_move_first_axis, .attributes = "axis"};

  for (const auto& [name, attributes] : {std::pair{"SequenceEmpty", "dtype"},
                                         {"SequenceConstruct", ""},
                                         {"SequenceInsert", ""},
                                         {"SequenceErase", ""},
                                         {"SequenceAt", ""},
                                         {"SequenceLength", ""},
                                         {"SplitToSequence", "axis keepdims"},
                                         {"ConcatFromSequence", "axis new_axis"}}) {
    table[name] = {.attributes = attributes,
                   .since = 11,
                   .runs_between_plans = true,
                   .limits = "No sequence may be an input or an output of the model"};
  }
}

}  // namespace embercl
