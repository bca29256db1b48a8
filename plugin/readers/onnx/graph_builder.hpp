// Resolves the names of an ONNX model into the values of one graph, and inlines its functions.
#pragma once

#include "plugin/graph/graph.hpp"
#include "plugin/readers/onnx/records.hpp"
#include "plugin/readers/onnx/tensor_reader.hpp"

namespace embercl::onnx {

Graph build_graph(const ModelRecord& model, const GraphRecord& main, const TensorSource& source);

}  // namespace embercl::onnx
