#include "plugin/hosts/onnxruntime/claims.hpp"

#include <algorithm>
#include <iterator>

#include "plugin/hosts/onnxruntime/graph_import.hpp"
#include "plugin/hosts/onnxruntime/oversized.hpp"
#include "plugin/hosts/onnxruntime/partition.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl::ort {
namespace {

// By a provider that the user listed earlier, or by this one in an earlier round.
bool is_taken(Api api, const OrtNode* node) {
  const char* provider = api.get(api->Node_GetEpName, node);
  return provider != nullptr && *provider != '\0';
}

// In order, and one for each node.
std::vector<Refusal> all_refusals(const ImportedGraph& imported, int64_t max_allocation_bytes) {
  std::vector<Refusal> refusals = imported.inexpressible;
  std::ranges::move(find_unsupported(imported.graph), std::back_inserter(refusals));
  std::ranges::move(find_oversized(imported.graph, max_allocation_bytes),
                    std::back_inserter(refusals));
  const auto earlier = [](const Refusal& a, const Refusal& b) { return a.node < b.node; };
  std::stable_sort(refusals.begin(), refusals.end(), earlier);
  const auto same_node = [](const Refusal& a, const Refusal& b) { return a.node == b.node; };
  refusals.erase(std::unique(refusals.begin(), refusals.end(), same_node), refusals.end());
  return refusals;
}

// Whether the node can be a group by itself, with all that it reads coming from the host.
bool runs_alone(Api api, const OrtNode* node, int64_t max_allocation_bytes) {
  return all_refusals(import_graph(api, std::span(&node, 1), {}), max_allocation_bytes).empty();
}

bool has_bodies(Api api, const OrtNode* node) {
  return api.get(api->Node_GetNumSubgraphs, node) > 0;
}

// Groups the nodes that may join others, and gives each of the `loners` a group of its own. Nodes
// that the host would not give their inputs go to `left`, which may part others from theirs.
std::vector<NodeGroup> form_groups(Api api, const Graph& graph, std::vector<bool> joins,
                                   NodeGroup loners, Leftovers& left) {
  while (true) {
    std::vector<NodeGroup> groups = partition(graph, joins);
    for (const size_t node : loners) groups.push_back({node});
    if (api.passes_captures()) return groups;
    const NodeGroup starved = find_lone_capturers(graph, groups);
    if (starved.empty()) return groups;
    for (const size_t node : starved) {
      joins[node] = false;
      std::erase(loners, node);
      left.entries.push_back({graph.nodes[node].op, graph.nodes[node].describe(),
                              "ONNX Runtime 1.26 does not pass a plugin the values that its "
                              "branches read. Update to 1.27 or later"});
    }
  }
}

}  // namespace

Claims claim_supported(Api api, const OrtGraph* graph, int64_t max_allocation_bytes) {
  // The host offers a nested graph before the node that holds it, and shows nothing else of the
  // graph around. Taking nodes out of it would spoil a holder that can run whole.
  const OrtNode* holder = api.get(api->Graph_GetParentNode, graph);
  if (holder != nullptr && runs_alone(api, holder, max_allocation_bytes)) return {};

  const auto nodes = api.list(api->Graph_GetNumNodes, api->Graph_GetNodes, graph);
  const auto outputs = api.list(api->Graph_GetNumOutputs, api->Graph_GetOutputs, graph);
  const ImportedGraph imported = import_graph(api, nodes, outputs);

  Claims claims{.left = {.offered = nodes.size()}};
  std::vector<bool> joins(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) joins[node] = !is_taken(api, nodes[node]);
  NodeGroup loners;
  for (auto& [index, reason] : all_refusals(imported, max_allocation_bytes)) {
    if (!joins[index]) continue;
    joins[index] = false;
    const Node& node = imported.graph.nodes[index];
    if (has_bodies(api, nodes[index]) && find_operator(node) != nullptr) {
      // Its bodies were left whole, as for an If whose condition the device computes. So it takes
      // the host's turn between the groups, and gets that condition through the host.
      if (runs_alone(api, nodes[index], max_allocation_bytes)) {
        loners.push_back(index);
        continue;
      }
      // They were split, and have named the cause. By now they hold the plugin's own fused nodes.
      reason = "part of its body stays there too";
    }
    claims.left.entries.push_back({node.op, node.describe(), std::move(reason)});
  }

  for (const NodeGroup& group : form_groups(api, imported.graph, joins, loners, claims.left)) {
    auto& members = claims.groups.emplace_back();
    for (const size_t node : group) members.push_back(nodes[node]);
  }
  return claims;
}

Claims claim_any(Api api, const OrtGraph* graph) {
  for (const OrtNode* node : api.list(api->Graph_GetNumNodes, api->Graph_GetNodes, graph)) {
    if (!is_taken(api, node)) return {.groups = {{node}}};
  }
  return {};
}

}  // namespace embercl::ort
