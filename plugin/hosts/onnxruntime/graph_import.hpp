// Turns ONNX Runtime's nodes into a Graph.
#pragma once

#include <span>
#include <vector>

#include "plugin/graph/graph.hpp"
#include "plugin/hosts/onnxruntime/api.hpp"
#include "plugin/ops/support.hpp"

namespace embercl::ort {

struct ImportedGraph {
  // Its nodes match the host's one for one, and its inputs are whatever they read that is neither
  // constant nor made by one of them. Initializers are borrowed from the host's graph.
  Graph graph;
  // Nodes that hold something a Graph cannot express, such as a sequence. They must not be run.
  std::vector<Refusal> inexpressible;
};

// `nodes` are in topological order.
ImportedGraph import_graph(Api api, std::span<const OrtNode* const> nodes,
                           std::span<const OrtValueInfo* const> outputs);

}  // namespace embercl::ort
