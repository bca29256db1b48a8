#include "plugin/hosts/onnxruntime/claims.hpp"

#include <algorithm>

#include <map>
#include "plugin/hosts/onnxruntime/graph_import.hpp"
#include "plugin/hosts/onnxruntime/partition.hpp"

namespace embercl::ort {
namespace {

// By a provider that the user listed earlier, or by this one in an earlier round.
bool is_taken(Api api, const OrtNode* node) {
  const char* provider = api.get(api->Node_GetEpName, node);
  return provider != nullptr && *provider != '\0';
}

// In order, and one for each node.
std::vector<Refusal> all_refusals(const ImportedGraph& imported) {
  std::vector<Refusal> refusals = imported.inexpressible;
  std::ranges::move(find_unsupported(imported.graph), std::back_inserter(refusals));
  const auto earlier = [](const Refusal& a, const Refusal& b) { return a.node < b.node; };
  std::stable_sort(refusals.begin(), refusals.end(), earlier);
  const auto same_node = [](const Refusal& a, const Refusal& b) { return a.node == b.node; };
  refusals.erase(std::unique(refusals.begin(), refusals.end(), same_node), refusals.end());
  return refusals;
}

// The host offers a nested graph before the node that holds it. Taking nodes out of it would spoil
// a holder that can run whole.
bool holder_runs_whole(Api api, const OrtNode* holder) {
  return all_refusals(import_graph(api, std::span(&holder, 1), {})).empty();
}

// Says which nodes are left to the host and why, with a line for each operator and reason.
std::string describe_refusals(const Graph& graph, std::span<const Refusal> refusals) {
  constexpr size_t most_lines = 20;
  std::map<std::pair<std::string, std::string>, std::vector<size_t>> alike;
  for (const Refusal& refusal : refusals) {
    alike[{graph.nodes[refusal.node].op, refusal.reason}].push_back(refusal.node);
  }

  std::string text = sprint("{} of {} nodes stay on ONNX Runtime's CPU provider:", refusals.size(),
                            graph.nodes.size());
  size_t lines = 0;
  for (const auto& [key, nodes] : alike) {
    if (++lines > most_lines) return text + "\n  and others: `embercl inspect` lists them all";
    const std::string more = nodes.size() > 1 ? sprint(" and {} like it", nodes.size() - 1) : "";
    text += sprint("\n  {}{}: {}", graph.nodes[nodes.front()].describe(), more, key.second);
  }
  return text;
}

}  // namespace

Claims claim_supported(Api api, const OrtGraph* graph) {
  const OrtNode* holder = api.get(api->Graph_GetParentNode, graph);
  if (holder != nullptr && holder_runs_whole(api, holder)) return {};

  const auto nodes = api.list(api->Graph_GetNumNodes, api->Graph_GetNodes, graph);
  const auto outputs = api.list(api->Graph_GetNumOutputs, api->Graph_GetOutputs, graph);
  const ImportedGraph imported = import_graph(api, nodes, outputs);

  std::vector<bool> claimed(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) claimed[node] = !is_taken(api, nodes[node]);
  std::vector<Refusal> refusals = all_refusals(imported);
  std::erase_if(refusals, [&](const Refusal& refusal) { return !claimed[refusal.node]; });
  for (const Refusal& refusal : refusals) claimed[refusal.node] = false;

  Claims claims;
  for (const NodeGroup& group : partition(imported.graph, claimed)) {
    auto& members = claims.groups.emplace_back();
    for (const size_t node : group) members.push_back(nodes[node]);
  }
  // What is left in a nested graph is reported with its holder.
  if (holder == nullptr && !refusals.empty()) {
    claims.warning = describe_refusals(imported.graph, refusals);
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
