#include <utility>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/node_list.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

class NarrowTypes {
 public:
  explicit NarrowTypes(Graph& graph) : graph_(graph) {}

  void rewrite(Body& body) {
    for (Node& node : std::exchange(body.nodes, {})) {
      edit_nested_bodies(node, [&](Body& inner) { rewrite(inner); });
      if (node.op == "GatherBlockQuantized" && has_four_bits(type_of(node.input(0)))) {
        gather_from_bytes(node, NodeList(graph_, body.nodes, node.name));
        continue;
      }
      if (node.is("CastLike") && is_narrow(type_of(node.input(1)))) {
        node.op = "Cast";
        node.attributes["to"] = int64_t(type_of(node.inputs[1]));
        node.inputs.resize(1);
      }
      if (node.op == "QuantizeLinear" && is_narrow(type_of(node.input(2))))
        node.attributes["output_dtype"] = int64_t(type_of(node.inputs[2]));
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        const DataType type = output_type(node, i);
        if (is_narrow(type) && node.outputs[i] != no_value)
          graph_.values[node.outputs[i]].type = type;
      }
      body.nodes.push_back(std::move(node));
    }
  }

 private:
  DataType type_of(ValueId value) const {
    return value == no_value ? DataType::undefined : graph_.values[value].type;
  }

  // A file need not declare the types between its nodes. These are all of ONNX's operators that can
  // give four bits.
  DataType output_type(const Node& node, size_t index) const {
    if (node.is("Cast")) return DataType(node.get<int64_t>("to"));
    if (node.op == "QuantizeLinear") return DataType(node.get<int64_t>("output_dtype", 0));
    if (node.is("ConstantOfShape")) return node.get<Tensor>("value", {}).type;
    for (const Body* body : nested_bodies(node)) {
      if (index < body->outputs.size()) return type_of(body->outputs[index]);
    }
    const bool moves =
        is_among(node.op, "Flatten Identity Pad Reshape Squeeze Transpose Unsqueeze");
    return moves ? type_of(node.input(0)) : DataType::undefined;
  }

  // The operator's form for u8, whose rows start with a byte and so may end in one code too many.
  void gather_from_bytes(const Node& node, NodeList nodes) const {
    const auto packed = [&](ValueId codes) {
      return nodes.add("embercl.PackCodes", {codes}, {{"bits", int64_t{4}}});
    };
    const ValueId data = node.inputs[0];
    ValueId zeros = node.input(3);
    if (zeros == no_value && type_of(data) == DataType::u4) {
      zeros = nodes.add(
          "Expand", {nodes.number<uint8_t>(DataType::u8, 0), nodes.add("Shape", {node.input(2)})});
    }
    const ValueId rows = nodes.add(
        node.full_op(),
        {packed(data), node.input(1), node.input(2), zeros == no_value ? no_value : packed(zeros)},
        node.attributes);
    const ValueId width = nodes.add("Shape", {data}, {{"start", int64_t{-1}}});
    nodes.add("Slice", {rows, nodes.list({0}), width, nodes.list({-1})}, {}, node.outputs[0]);
  }

  Graph& graph_;
};

}  // namespace

void spell_out_narrow_types(Graph& graph) { NarrowTypes(graph).rewrite(graph); }

}  // namespace embercl
