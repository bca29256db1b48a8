#include "plugin/readers/onnx/graph_builder.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "plugin/readers/limits.hpp"
#include "plugin/readers/node_order.hpp"
#include "plugin/readers/onnx/attribute_reader.hpp"
#include "plugin/readers/onnx/versions.hpp"
#include "plugin/readers/onnx/wire.hpp"

namespace embercl::onnx {
namespace {

struct Scope;

// An encoded attribute, and the scope that gives meaning to the names in it if it is a graph.
struct BoundAttribute {
  std::string_view message;
  const Scope* scope;
};
using BoundAttributes = std::map<std::string_view, BoundAttribute>;

// The values of a call's outputs, by the names that its function gives them.
using Results = std::multimap<std::string_view, ValueId>;

// The names of one graph or of one function call.
struct Scope {
  const Opsets* opsets = nullptr;
  const BoundAttributes* arguments = nullptr;  // Of the call that it is in, if any.
  const Scope* outer = nullptr;                // Only a nested graph sees other names.
  std::string prefix;                          // Tells one call's nodes and values from another's.
  std::unordered_map<std::string_view, ValueId> values;
};

bool suits(const Tensor& tensor, const ValueInfo& declared) {
  const auto fits = [](int64_t extent, const Dimension& dimension) {
    return dimension.extent < 0 || dimension.extent == extent;
  };
  return (declared.type == DataType::undefined || declared.type == tensor.type) &&
         (!declared.shape || std::ranges::equal(tensor.shape, *declared.shape, fits));
}

class GraphBuilder {
 public:
  GraphBuilder(const ModelRecord& model, const TensorSource& source)
      : model_(model), source_(source) {}

  Graph build(const GraphRecord& main) {
    static_cast<Body&>(graph_) = build_body(main, Scope{&model_.opsets});
    return std::move(graph_);
  }

 private:
  Body build_body(const GraphRecord& record, Scope scope) {
    for (const std::string_view message : record.initializers) {
      NamedTensor initializer = read_tensor(message, source_);
      // As in ONNX Runtime, the last of a name stands.
      const auto known = scope.values.find(initializer.name);
      const ValueId id =
          known != scope.values.end() ? known->second : define(scope, initializer.name, message);
      graph_.values[id].set_constant(std::move(initializer.tensor));
    }
    Body body;
    for (const std::string_view message : record.inputs) {
      ValueInfo info = parse_value_info(message);
      const auto known = scope.values.find(info.name);
      if (known != scope.values.end() && graph_.values[known->second].constant) {
        if (scope.outer == nullptr) allow_override(known->second, std::move(info), message);
        continue;
      }
      body.inputs.push_back(define(scope, info.name, message));
      annotate(body.inputs.back(), std::move(info));
    }

    const auto first_computed = ValueId(graph_.values.size());
    define_outputs(record.nodes, scope);
    for (const std::string_view message : record.value_info) {
      ValueInfo info = parse_value_info(message);
      const auto known = scope.values.find(info.name);
      if (known == scope.values.end()) continue;
      if (known->second >= first_computed ||
          graph_.values[known->second].type == DataType::undefined) {
        annotate(known->second, std::move(info));
      }
    }
    for (const std::string_view message : record.outputs) {
      ValueInfo info = parse_value_info(message);
      const ValueId output = find(scope, info.name).value_or(no_value);
      if (output == no_value) {
        fail_at(message, ErrorKind::invalid_model, "nothing gives the output \"{}\"", info.name);
      }
      if (output >= first_computed) annotate(output, std::move(info));
      body.outputs.push_back(output);
    }

    body.nodes.reserve(record.nodes.size());
    for (const NodeRecord& node : record.nodes) add_node(node, scope, body.nodes);
    sort_nodes(body.nodes);
    return body;
  }

  void allow_override(ValueId id, ValueInfo input, std::string_view place) {
    if (!listed_initializers_.insert(id).second) return;
    Value& value = graph_.values[id];
    if (value.constant && !suits(*value.constant, input)) {
      fail_at(place, ErrorKind::invalid_model,
              "the input \"{}\" is declared with another type or shape than its initializer has, "
              "which is {} of shape {}",
              input.name, type_name(value.type), shape_text(value.constant->shape));
    }
    // Before its fourth version, the format had every initializer listed as an input.
    if (model_.ir_version < 4) return;
    if (input.type != DataType::undefined) value.shape = std::move(input.shape);
    graph_.overridable.push_back(id);
  }

  // Every name gets its value before any is looked up, so that nodes may come in any order.
  // A name in `results` takes the value given there. Returns the results that no node gives.
  Results define_outputs(const std::vector<NodeRecord>& nodes, Scope& scope, Results results = {}) {
    for (const NodeRecord& node : nodes) {
      check_limit(node.message, ++node_count_, limits::nodes, "nodes");
      for (const std::string_view name : node.outputs) {
        if (name.empty()) continue;
        const auto result = results.extract(name);
        define(scope, name, name, result.empty() ? no_value : result.mapped());
      }
    }
    return results;
  }

  ValueId define(Scope& scope, std::string_view name, std::string_view place,
                 ValueId id = no_value) {
    if (id == no_value) {
      check_limit(place, graph_.values.size() + 1, limits::values, "values");
      id = graph_.add_value({full_name(scope, name, place)});
    }
    if (!scope.values.emplace(name, id).second) {
      fail_at(place, ErrorKind::invalid_model, "the value \"{}\" is defined twice", name);
    }
    return id;
  }

  static std::optional<ValueId> find(const Scope& innermost, std::string_view name) {
    if (name.empty()) return no_value;
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      const auto found = scope->values.find(name);
      if (found != scope->values.end()) return found->second;
    }
    return std::nullopt;
  }

  void annotate(ValueId id, ValueInfo info) {
    Value& value = graph_.values[id];
    if (info.type != DataType::undefined) value.type = info.type;
    if (info.shape) value.shape = std::move(info.shape);
  }

  void add_node(const NodeRecord& record, const Scope& scope, std::vector<Node>& nodes) {
    Node node{full_name(scope, record.name, record.message), std::string(record.op),
              std::string(record.domain)};
    count_inlined(scope, record.message, record.op.size() + record.domain.size());
    node.inputs = find_all(record.inputs, scope, node);
    node.outputs = find_all(record.outputs, scope, node);
    BoundAttributes attributes = bind_attributes(record.attributes, scope);

    const auto function = model_.functions.find({record.domain, record.op, record.overload});
    if (function != model_.functions.end()) {
      descend(record.message);
      inline_call(node, record.message, function->second, std::move(attributes), nodes);
      --depth_;
      return;
    }
    node.opset = opset_of(record, scope);
    for (const auto& [name, bound] : attributes) {
      count_inlined(scope, bound.message, bound.message.size());
      if (auto value = read_attribute(bound)) node.attributes.emplace(name, std::move(*value));
    }
    if (!node.is("Constant")) {
      nodes.push_back(std::move(node));
      return;
    }
    std::optional<Tensor> tensor = constant_value(node);
    if (!tensor || node.outputs.size() != 1) {
      fail_at(record.message, ErrorKind::unsupported, "the {} does not give one dense tensor",
              node.describe());
    }
    if (node.outputs[0] != no_value)
      graph_.values[node.outputs[0]].set_constant(std::move(*tensor));
  }

  std::vector<ValueId> find_all(const Views& names, const Scope& scope, const Node& node) {
    std::vector<ValueId> ids;
    ids.reserve(names.size());
    for (const std::string_view name : names) {
      count_inlined(scope, name, name.size() + sizeof(ValueId));
      const std::optional<ValueId> id = find(scope, name);
      if (!id) {
        fail_at(name, ErrorKind::invalid_model, "the {} reads \"{}\", which nothing gives",
                node.describe(), name);
      }
      ids.push_back(*id);
    }
    return ids;
  }

  int opset_of(const NodeRecord& record, const Scope& scope) const {
    for (const Opsets* opsets : {scope.opsets, &model_.opsets}) {
      const auto found = opsets->find(record.domain);
      if (found != opsets->end()) return found->second;
    }
    // As in ONNX Runtime, a known domain needs no import.
    if (const std::optional<int> newest = newest_opset(record.domain)) return *newest;
    fail_at(record.message, ErrorKind::invalid_model,
            "it uses {} without naming a version of its operator set, \"{}\"", record.op,
            record.domain);
  }

  // A reference to an attribute that the call does not give leaves the attribute out.
  BoundAttributes bind_attributes(const Views& messages, const Scope& scope) {
    BoundAttributes bound;
    for (const std::string_view message : messages) {
      count_inlined(scope, message, message.size() + 1);
      const AttributeHead head = parse_attribute_head(message);
      if (head.name.starts_with("__")) continue;  // ONNX leaves such names to tools, for notes.
      if (bound.contains(head.name)) {
        fail_at(message, ErrorKind::invalid_model, "the attribute \"{}\" is given twice",
                head.name);
      }
      if (head.reference.empty()) {
        bound[head.name] = {message, &scope};
      } else if (scope.arguments == nullptr) {
        fail_at(message, ErrorKind::invalid_model,
                "the attribute \"{}\" is a reference, but is not in a function", head.name);
      } else if (scope.arguments->contains(head.reference)) {
        bound[head.name] = scope.arguments->at(head.reference);
      }
    }
    return bound;
  }

  std::optional<Attribute> read_attribute(const BoundAttribute& bound) {
    const std::optional<std::string_view> graph = parse_attribute_head(bound.message).graph;
    if (!graph) return read_attribute_value(bound.message, source_);
    const Scope& outer = *bound.scope;
    descend(*graph);
    auto body = std::make_shared<const Body>(
        build_body(parse_graph(*graph), {outer.opsets, outer.arguments, &outer, outer.prefix}));
    --depth_;
    return body;
  }

  void inline_call(const Node& call, std::string_view place, const FunctionRecord& function,
                   BoundAttributes arguments, std::vector<Node>& nodes) {
    if (call.inputs.size() > function.inputs.size() ||
        call.outputs.size() > function.outputs.size()) {
      fail_at(place, ErrorKind::invalid_model,
              "the {} has more inputs or outputs than its function", call.describe());
    }
    Scope scope{&function.opsets, &arguments, nullptr,
                (call.name.empty() ? call.op : call.name) + "/"};
    arguments.merge(bind_attributes(function.default_attributes, scope));
    for (size_t index = 0; index < function.inputs.size(); ++index) {
      count_inlined(scope, place, function.inputs[index].size() + sizeof(ValueId));
      scope.values.emplace(function.inputs[index], call.input(index));
    }
    Results results;
    for (size_t index = 0; index < call.outputs.size(); ++index) {
      count_inlined(scope, place, function.outputs[index].size());
      if (call.outputs[index] != no_value) {
        results.emplace(function.outputs[index], call.outputs[index]);
      }
    }

    results = define_outputs(function.nodes, scope, std::move(results));
    for (const NodeRecord& node : function.nodes) add_node(node, scope, nodes);

    // What is left is an input passed through, or a value that is returned twice.
    for (const auto& [name, result] : results) {
      const ValueId value = find(scope, name).value_or(no_value);
      if (value == no_value) {
        fail_at(place, ErrorKind::invalid_model, "nothing in the {} gives its output \"{}\"",
                call.describe(), name);
      }
      check_limit(place, ++node_count_, limits::nodes, "nodes");
      nodes.push_back({full_name(scope, name, place), "Identity", "", 13, {value}, {result}});
    }
  }

  std::string full_name(const Scope& scope, std::string_view name, std::string_view place) {
    count_inlined(scope, place, scope.prefix.size() + name.size());
    return std::string(scope.prefix).append(name);
  }

  // Functions that call each other can make a small file stand for an enormous graph.
  void count_inlined(const Scope& scope, std::string_view place, size_t bytes) {
    if (scope.arguments == nullptr) return;
    inlined_bytes_ += bytes;
    check_limit(place, inlined_bytes_, limits::inlined_bytes, "bytes of inlined functions");
  }

  void descend(std::string_view place) {
    check_limit(place, ++depth_, limits::nesting, "levels of nested graphs and function calls");
  }

  const ModelRecord& model_;
  const TensorSource& source_;
  Graph graph_;
  std::unordered_set<ValueId> listed_initializers_;  // Those that are inputs too.
  size_t node_count_ = 0;
  size_t inlined_bytes_ = 0;
  size_t depth_ = 0;
};

}  // namespace

Graph build_graph(const ModelRecord& model, const GraphRecord& main, const TensorSource& source) {
  return GraphBuilder(model, source).build(main);
}

}  // namespace embercl::onnx
