#include "plugin/compiler/compiler.hpp"

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/schedule.hpp"
#include "plugin/compiler/weights.hpp"
#include "plugin/ops/support.hpp"

namespace embercl {

struct Planner::State {
  Graph graph;
  PreparedWeights weights;
  Target target;
};

namespace {

void refuse_unsupported(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Refusal& refusal : find_unsupported(graph)) {
    lines.push_back(sprint("{}: {}", graph.nodes[refusal.node].describe(), refusal.reason));
  }
  if (lines.size() == 1) throw Error(ErrorKind::unsupported, lines.front());
  if (!lines.empty())
    fail(ErrorKind::unsupported, "{} nodes cannot run:\n  {}", lines.size(), join(lines, "\n  "));
}

// A host's attribute tensors may be borrowed, or may keep a whole mapped file alive.
void own_attributes(Body& body) {
  for (Node& node : body.nodes) {
    for (auto& [key, attribute] : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute)) *tensor = tensor->clone();
      if (auto* nested = std::get_if<std::shared_ptr<const Body>>(&attribute)) {
        Body copy = **nested;
        own_attributes(copy);
        *nested = std::make_shared<const Body>(std::move(copy));
      }
    }
  }
}

PlanOutput bind_output(Builder& builder, const Value& value, const std::optional<View>& view,
                       size_t index) {
  if (!view) fail(ErrorKind::invalid_model, "nothing computes the output \"{}\"", value.name);
  const DataType type = is_float(view->type) && is_float(value.type) ? value.type : view->type;
  if (view->count() == 0) return {type, view->shape, Tensor{type, view->shape}};
  if (builder.is_known(*view) && type == view->type &&
      view->count() <= builder.buffer(*view).count) {
    return {type, view->shape, builder.read(*view)};
  }
  builder.start({sprint("output \"{}\"", value.name)});
  const View output = builder.allocate(type, view->shape);
  builder.buffer(output).role = Buffer::Role::output;
  builder.buffer(output).index = index;
  builder.fill({{output, load(*view)}});
  return {type, view->shape};
}

}  // namespace

bool Planner::reads_input_values(size_t input) const {
  return state_->weights.bindings.needed_on_host[state_->graph.inputs.at(input)];
}

Plan Planner::plan(std::span<const Tensor> inputs) const {
  const Graph& graph = state_->graph;
  PrimitiveGraph primitives{state_->weights.buffers};
  Bindings bindings = state_->weights.bindings;
  Builder builder(primitives, state_->target);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const View view = builder.allocate(inputs[i].type, inputs[i].shape);
    Buffer& buffer = builder.buffer(view);
    buffer.role = Buffer::Role::input;
    buffer.index = i;
    if (reads_input_values(i)) buffer.known = inputs[i];
    bindings.views[graph.inputs[i]] = view;
  }
  for (const Node& node : graph.nodes) lower_node(node, builder, bindings);
  std::vector<PlanOutput> outputs;
  for (const ValueId output : graph.outputs) {
    outputs.push_back(
        bind_output(builder, graph.values[output], bindings.views[output], outputs.size()));
  }
  Plan plan =
      schedule(std::move(primitives), PlanKind::run, state_->weights.locations, state_->target);
  plan.outputs = std::move(outputs);
  return plan;
}

Planner Planner::retarget(Target target) const {
  return Planner(
      std::make_shared<const State>(State{state_->graph, state_->weights, std::move(target)}));
}

Compilation compile_graph(Graph graph, const Target& target) {
  refuse_unsupported(graph);
  simplify_graph(graph);
  PreparedWeights weights;
  Plan weight_plan = prepare_weights(graph, target, weights);
  own_attributes(graph);
  return {std::move(weight_plan), Planner(std::make_shared<const Planner::State>(Planner::State{
                                      std::move(graph), std::move(weights), target}))};
}

}  // namespace embercl
