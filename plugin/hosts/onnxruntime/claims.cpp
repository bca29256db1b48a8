#include "plugin/hosts/onnxruntime/claims.hpp"

#include <algorithm>
#include <iterator>

#include "plugin/hosts/onnxruntime/graph_import.hpp"
#include "plugin/hosts/onnxruntime/oversized.hpp"
#include "plugin/hosts/onnxruntime/partition.hpp"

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

// Nodes that the host would not give their inputs, or take their outputs from, go to `left`. That
// may part others from theirs.
std::vector<NodeGroup> form_groups(Api api, const Graph& graph, std::vector<bool> joins,
                                   Leftovers& left) {
  while (true) {
    std::vector<NodeGroup> groups = partition(graph, joins);
    NodeGroup parted = find_sequence_sharers(graph, groups);
    const char* reason = "it shares a sequence with the host";
    if (parted.empty() && !api.passes_captures()) {
      parted = find_lone_capturers(graph, groups);
      reason =
          "ONNX Runtime 1.26 does not pass a plugin the values that its branches read. Update to "
          "1.27 or later";
    }
    if (parted.empty()) return groups;
    for (const size_t node : parted) {
      joins[node] = false;
      left.entries.push_back({graph.nodes[node].op, graph.nodes[node].describe(), reason});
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
  for (auto& [index, reason] : all_refusals(imported, max_allocation_bytes)) {
    if (!joins[index]) continue;
    joins[index] = false;
    const Node& node = imported.graph.nodes[index];
    // Its bodies were split, and have named the cause. They now hold the plugin's own fused nodes.
    if (has_bodies(api, nodes[index]) && reason.starts_with("in its body"))
      reason = "part of its body stays there too";
    claims.left.entries.push_back({node.op, node.describe(), std::move(reason)});
  }

  for (const NodeGroup& group : form_groups(api, imported.graph, joins, claims.left)) {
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
