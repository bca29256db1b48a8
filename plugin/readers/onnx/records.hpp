// The messages of onnx.proto that give a model its structure, split into views of the file.
// Tensors and attributes stay encoded until they are used.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl::onnx {

using Views = std::vector<std::string_view>;
using Opsets = std::map<std::string_view, int>;  // By domain. ONNX's own is empty everywhere.

struct NodeRecord {
  std::string_view message;
  std::string_view name;
  std::string_view op;
  std::string_view domain;
  std::string_view overload;
  Views inputs;
  Views outputs;
  Views attributes;
};

struct GraphRecord {
  std::vector<NodeRecord> nodes;
  Views initializers;
  Views inputs;  // These three hold ValueInfoProto messages.
  Views outputs;
  Views value_info;
};

struct FunctionRecord {
  Views inputs;  // Names, as are the outputs.
  Views outputs;
  Views default_attributes;
  std::vector<NodeRecord> nodes;
  Opsets opsets;
};

// Domain, name and overload.
using FunctionId = std::tuple<std::string_view, std::string_view, std::string_view>;

struct ModelRecord {
  int64_t ir_version = 0;
  std::string_view graph;
  Opsets opsets;
  std::map<FunctionId, FunctionRecord> functions;
};

struct ValueInfo {
  std::string_view name;
  DataType type = DataType::undefined;
  std::optional<std::vector<Dimension>> shape;
  const char* other_kind = nullptr;  // Such as "a sequence", for what is not a dense tensor.
};

ModelRecord parse_model(std::string_view file);
GraphRecord parse_graph(std::string_view message);
ValueInfo parse_value_info(std::string_view message);

// Throws when `count` is past one of the limits. `things` is a plural noun.
void check_limit(std::string_view place, size_t count, size_t limit, std::string_view things);

}  // namespace embercl::onnx
