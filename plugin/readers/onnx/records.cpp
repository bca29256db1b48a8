#include "plugin/readers/onnx/records.hpp"

#include <algorithm>
#include <climits>

#include "plugin/readers/limits.hpp"
#include "plugin/readers/onnx/versions.hpp"
#include "plugin/readers/onnx/wire.hpp"

namespace embercl::onnx {
namespace {

// Field numbers, from onnx.proto.
enum class ModelField { ir_version = 1, graph = 7, opset_import = 8, function = 25 };
enum class OpsetField { domain = 1, version = 2 };
enum class GraphField { node = 1, initializer = 5, input = 11, output, value_info, sparse = 15 };
enum class NodeField { input = 1, output, name, op, attribute, domain = 7, overload };
enum class FunctionField {
  name = 1,
  input = 4,
  output = 5,
  node = 7,
  opset_import = 9,
  domain = 10,
  default_attribute = 11,
  overload = 13,
};
enum class ValueInfoField { name = 1, type };
enum class TypeField { tensor = 1, sequence = 4, map = 5, sparse_tensor = 8, optional = 9 };
enum class TensorTypeField { element_type = 1, shape };
enum class ShapeField { dimension = 1 };
enum class DimensionField { extent = 1, name };

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void append_view(Views& views, const Fields& field) {
  views.push_back(field.bytes());
  check_limit(views.back(), views.size(), limits::values, "entries in one list");
}

void add_opset(Opsets& opsets, std::string_view message) {
  std::string_view domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.tag<OpsetField>() == OpsetField::domain) domain = field.bytes();
    if (field.tag<OpsetField>() == OpsetField::version) version = field.integer();
  }
  if (const auto newest = newest_opset(plain_domain(domain)); newest && version > *newest) {
    fail_at(message, ErrorKind::unsupported,
            "it uses version {} of the operator set \"{}\", and the newest that is known is {}. "
            "Export it for that one, or update EmberCL",
            version, domain.empty() ? "ai.onnx" : domain, *newest);
  }
  opsets[plain_domain(domain)] = int(std::clamp<int64_t>(version, 0, INT_MAX));
}

void append_node(std::vector<NodeRecord>& nodes, std::string_view message) {
  check_limit(message, nodes.size() + 1, limits::nodes, "nodes");
  NodeRecord& node = nodes.emplace_back(NodeRecord{message});
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<NodeField>();
    if (tag == NodeField::input) append_view(node.inputs, field);
    if (tag == NodeField::output) append_view(node.outputs, field);
    if (tag == NodeField::attribute) append_view(node.attributes, field);
    if (tag == NodeField::name) node.name = field.bytes();
    if (tag == NodeField::op) node.op = field.bytes();
    if (tag == NodeField::domain) node.domain = plain_domain(field.bytes());
    if (tag == NodeField::overload) node.overload = field.bytes();
  }
  if (node.op.empty()) fail_at(message, ErrorKind::invalid_model, "a node has no operator");
}

std::pair<FunctionId, FunctionRecord> parse_function(std::string_view message) {
  FunctionId id;
  auto& [domain, name, overload] = id;
  FunctionRecord function;
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<FunctionField>();
    if (tag == FunctionField::name) name = field.bytes();
    if (tag == FunctionField::domain) domain = plain_domain(field.bytes());
    if (tag == FunctionField::overload) overload = field.bytes();
    if (tag == FunctionField::input) append_view(function.inputs, field);
    if (tag == FunctionField::output) append_view(function.outputs, field);
    if (tag == FunctionField::default_attribute) append_view(function.default_attributes, field);
    if (tag == FunctionField::node) append_node(function.nodes, field.bytes());
    if (tag == FunctionField::opset_import) add_opset(function.opsets, field.bytes());
  }
  return {id, std::move(function)};
}

Dimension parse_dimension(std::string_view message) {
  Dimension dimension;
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<DimensionField>();
    if (tag == DimensionField::extent) dimension.extent = std::max<int64_t>(field.integer(), -1);
    if (tag == DimensionField::name) dimension.name = field.bytes();
  }
  return dimension;
}

std::vector<Dimension> parse_shape(std::string_view message) {
  std::vector<Dimension> shape;
  for (Fields field(message); field.next();) {
    if (field.tag<ShapeField>() != ShapeField::dimension) continue;
    shape.push_back(parse_dimension(field.bytes()));
    check_limit(message, shape.size(), limits::rank, "dimensions in one shape");
  }
  return shape;
}

void parse_tensor_type(std::string_view message, ValueInfo& info) {
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<TensorTypeField>();
    if (tag == TensorTypeField::element_type) info.type = DataType(int32_t(field.integer()));
    if (tag == TensorTypeField::shape) info.shape = parse_shape(field.bytes());
  }
}

void parse_type(std::string_view message, ValueInfo& info) {
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<TypeField>();
    if (tag == TypeField::tensor) parse_tensor_type(field.bytes(), info);
    if (tag == TypeField::sequence) info.other_kind = "a sequence";
    if (tag == TypeField::map) info.other_kind = "a map";
    if (tag == TypeField::sparse_tensor) info.other_kind = "a sparse tensor";
    if (tag == TypeField::optional) info.other_kind = "an optional value";
  }
}

// A file that ends within an outermost field was cut short, if it began as a model does.
bool next_model_field(Fields& field, bool has_version) {
  try {
    return field.next();
  } catch (const Overrun& overrun) {
    throw PlacedError(ErrorKind::invalid_model,
                      has_version ? "it is cut short, as by a broken download: it ends in a field"
                                  : "it is not an ONNX model: a field runs past its end",
                      overrun.place());
  }
}

}  // namespace

void check_limit(std::string_view place, size_t count, size_t limit, std::string_view things) {
  if (count > limit) {
    fail_at(place, ErrorKind::unsupported, "it is past the limit of {} {}", limit, things);
  }
}

ModelRecord parse_model(std::string_view file) {
  ModelRecord model;
  size_t function_nodes = 0;
  for (Fields field(file); next_model_field(field, model.ir_version > 0);) {
    const auto tag = field.tag<ModelField>();
    if (tag == ModelField::ir_version) model.ir_version = field.integer();
    if (tag == ModelField::graph) model.graph = field.bytes();
    if (tag == ModelField::opset_import) add_opset(model.opsets, field.bytes());
    if (tag == ModelField::function) {
      auto function = parse_function(field.bytes());
      function_nodes += function.second.nodes.size() + 1;
      check_limit(field.bytes(), function_nodes, limits::nodes, "nodes");
      const std::string_view name = std::get<1>(function.first);
      if (!model.functions.insert(std::move(function)).second) {
        fail_at(field.bytes(), ErrorKind::invalid_model, "the function \"{}\" is defined twice",
                name);
      }
    }
  }

  if (model.graph.empty()) {
    fail(ErrorKind::invalid_model, "it has no graph, so it is cut short or not an ONNX model");
  }
  if (model.ir_version <= 0) {
    fail(ErrorKind::invalid_model, "it has no IR version. Set `ir_version` where it is written");
  }
  if (model.ir_version > newest_ir_version) {
    fail(ErrorKind::unsupported,
         "it has IR version {}, and the newest that is known is {}. Export it for that one, or "
         "update EmberCL",
         model.ir_version, newest_ir_version);
  }
  // Operator sets came with the third version of the format.
  if (model.ir_version == 1 || model.ir_version == 2) model.opsets.emplace("", 1);
  if (model.opsets.empty()) {
    fail(ErrorKind::invalid_model, "it names no operator set, so it is cut short or incomplete");
  }
  return model;
}

GraphRecord parse_graph(std::string_view message) {
  GraphRecord graph;
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<GraphField>();
    if (tag == GraphField::node) append_node(graph.nodes, field.bytes());
    if (tag == GraphField::initializer) append_view(graph.initializers, field);
    if (tag == GraphField::input) append_view(graph.inputs, field);
    if (tag == GraphField::output) append_view(graph.outputs, field);
    if (tag == GraphField::value_info) append_view(graph.value_info, field);
    if (tag == GraphField::sparse) {
      fail_at(field.bytes(), ErrorKind::unsupported,
              "it has a sparse initializer. Export it with dense weights");
    }
  }
  return graph;
}

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info;
  for (Fields field(message); field.next();) {
    if (field.tag<ValueInfoField>() == ValueInfoField::name) info.name = field.bytes();
    if (field.tag<ValueInfoField>() == ValueInfoField::type) parse_type(field.bytes(), info);
  }
  return info;
}

}  // namespace embercl::onnx
