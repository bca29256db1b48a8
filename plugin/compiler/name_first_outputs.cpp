#include "plugin/compiler/graph_passes.hpp"

namespace embercl {
namespace {

void name_first_outputs_in(Body& body, Graph& graph) {
  for (Node& node : body.nodes) {
    edit_nested_bodies(node, [&](Body& inner) { name_first_outputs_in(inner, graph); });
    if (node.outputs.empty()) node.outputs.push_back(no_value);
    if (node.outputs[0] == no_value) node.outputs[0] = graph.add_value({});
  }
}

}  // namespace

void name_first_outputs(Graph& graph) { name_first_outputs_in(graph, graph); }

}  // namespace embercl
