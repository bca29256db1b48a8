#include "plugin/readers/onnx/onnx_reader.hpp"

#include "base/os/mapped_file.hpp"
#include "plugin/readers/limits.hpp"
#include "plugin/readers/onnx/graph_builder.hpp"
#include "plugin/readers/onnx/wire.hpp"

namespace embercl::onnx {
namespace {

std::string describe_first_reader(const Graph& graph, std::string_view input_name) {
  for (const Node& node : graph.nodes) {
    for (const ValueId id : values_read(node)) {
      if (graph.values[id].name == input_name) return " of the " + node.describe();
    }
  }
  return "";
}

// A graph cannot say that a value is not a tensor, and no node would show it for an input.
void check_model_input(std::string_view message, const Graph& graph) {
  const ValueInfo info = parse_value_info(message);
  if (info.other_kind != nullptr) {
    fail_at(message, ErrorKind::unsupported, "the input \"{}\"{} is {}, and only tensors can run",
            info.name, describe_first_reader(graph, info.name), info.other_kind);
  }
  if (!info.shape) return;
  Shape smallest;
  for (const Dimension& dimension : *info.shape) {
    smallest.push_back(dimension.extent < 0 ? 1 : dimension.extent);
  }
  try {
    check_tensor_size(smallest);
  } catch (const Error& error) {
    fail_at(message, error.kind(), "the input \"{}\": {}", info.name, error.what());
  }
}

Graph read_checked_graph(std::string_view file, const TensorSource& source) {
  check_limit(file, file.size(), limits::onnx_file_bytes, "bytes in one ONNX file");
  const ModelRecord model = parse_model(file);
  const GraphRecord main = parse_graph(model.graph);
  Graph graph = build_graph(model, main, source);

  for (const std::string_view message : main.inputs) check_model_input(message, graph);
  for (const ValueId id : graph.inputs) {
    if (graph.values[id].type == DataType::undefined) {
      fail(ErrorKind::invalid_model, "the input \"{}\" has no type", graph.values[id].name);
    }
  }
  if (graph.outputs.empty()) fail(ErrorKind::invalid_model, "its graph has no outputs");
  return graph;
}

}  // namespace

Graph read(const SharedBytes& model, WeightFiles& weights) {
  const std::string_view file = as_text(model);
  try {
    return read_checked_graph(file, {model.owner, weights});
  } catch (const PlacedError& error) {
    fail(error.kind(), "{} (at byte {} of {})", error.what(), error.place() - file.data(),
         file.size());
  }
}

}  // namespace embercl::onnx
