// Static quantization writes a product of bytes as one of floats, with a DequantizeLinear before
// each operand.
#include <algorithm>
#include <map>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/node_list.hpp"
#include "plugin/ops/byte_product.hpp"

namespace embercl {
namespace {

// A longer sum of products of bytes may not fit an i32.
constexpr int64_t longest_sum = INT32_MAX / (255 * 255);

struct Dequantized {
  ValueId codes;
  ValueId scale;
  ValueId zero;
  int64_t axis;
  int64_t scales;  // How many.
};

std::optional<Dequantized> dequantized(const Graph& graph, const GraphEditor& editor,
                                       ValueId value) {
  const Node* node = editor.producer(value, "DequantizeLinear");
  if (node == nullptr || node->input(0) == no_value || node->get<int64_t>("block_size", 0) != 0 ||
      node->get<int64_t>("output_dtype", 0) != 0)
    return std::nullopt;
  const Tensor* scale = editor.stored(node->input(1));
  const Tensor* zero = editor.stored(node->input(2));
  const DataType type = zero != nullptr ? zero->type : graph.values[node->inputs[0]].type;
  if (scale == nullptr || scale->type != DataType::f32 || scale->shape.size() > 1 ||
      !is_byte(type) ||
      (node->input(2) != no_value && (zero == nullptr || zero->shape != scale->shape)))
    return std::nullopt;
  return Dequantized{node->inputs[0], node->inputs[1], node->input(2),
                     node->get<int64_t>("axis", 1), scale->count()};
}

// The axis of the weights that counts the outputs, unless the node has no form in integers.
std::optional<int64_t> output_axis(const Node& node, const Shape& weights) {
  if (node.is("Conv")) {
    const bool is_depthwise =
        weights.size() > 2 && weights[1] == 1 && node.get<int64_t>("group", 1) > 1;
    return weights.size() > 2 && !is_depthwise ? std::optional<int64_t>(0) : std::nullopt;
  }
  if (weights.size() != 2 || node.get<int64_t>("transA", 0) != 0 ||
      node.get<float>("alpha", 1) != 1 || node.get<float>("beta", 1) != 1)
    return std::nullopt;
  return node.get<int64_t>("transB", 0) != 0 ? 0 : 1;
}

void multiply_codes(Graph& graph) {
  GraphEditor editor(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is("Conv") && !node.is("MatMul") && !node.is("Gemm")) continue;
    const std::optional<Dequantized> left = dequantized(graph, editor, node.input(0));
    const std::optional<Dequantized> right = dequantized(graph, editor, node.input(1));
    const Tensor* weights = left && right ? editor.stored(right->codes) : nullptr;
    if (!left || !right || weights == nullptr || weights->count() == 0 || left->scales != 1)
      continue;
    const auto rank = std::ssize(weights->shape);
    const std::optional<int64_t> axis = output_axis(node, weights->shape);
    if (!axis || weights->count() / weights->shape[*axis] > longest_sum ||
        (right->scales != 1 && (right->scales != weights->shape[*axis] ||
                                (right->axis != *axis && right->axis != *axis - rank))))
      continue;

    std::vector<Node> added;
    NodeList nodes(graph, added, node.name);
    // Along the outputs' axis of the product.
    Shape per_output(node.is("Conv") ? rank - 1 : 1, 1);
    per_output[0] = -1;
    std::vector<ValueId> operands{left->codes, right->codes, left->zero, right->zero};
    ValueId bias = node.input(2);
    if (node.is("Conv")) {
      if (bias != no_value) bias = nodes.reshape(bias, per_output);
    } else if (node.is("Gemm")) {
      // ONNX Runtime's Gemm takes a vector for a matrix of one row.
      operands[0] = nodes.add("Flatten", {operands[0]}, {{"axis", int64_t{-1}}});
      if (*axis == 0) operands[1] = nodes.add("Transpose", {operands[1]});
    }
    const ValueId sums = node.is("Conv") ? nodes.add("ConvInteger", operands, node.attributes)
                                         : nodes.add("MatMulInteger", operands);
    const ValueId scale = nodes.reshape(nodes.add("Mul", {left->scale, right->scale}), per_output);
    const ValueId product = nodes.add("Mul", {nodes.cast(sums, DataType::f32), scale}, {},
                                      bias == no_value ? node.outputs[0] : no_value);
    if (bias != no_value) nodes.add("Add", {product, bias}, {}, node.outputs[0]);
    for (Node& one : added) editor.insert(node, std::move(one));
    editor.remove(node);
  }
  editor.apply();
}

// Signed weights without a zero point spare their product a second one, with a column of ones.
void drop_zero_points_of_zero(Graph& graph) {
  const std::map<std::string, size_t> inputs{{"ConvInteger", 3},
                                             {"MatMulInteger", 3},
                                             {"QLinearConv", 5},
                                             {"QLinearMatMul", 5},
                                             {"com.microsoft.QGemm", 5},
                                             {"com.microsoft.MatMulIntegerToFloat", 5},
                                             {"com.microsoft.DynamicQuantizeMatMul", 3},
                                             {"com.microsoft.QAttention", 7}};
  const GraphEditor editor(graph);
  for (Node& node : graph.nodes) {
    const auto found = inputs.find(node.full_op());
    const Tensor* zeros =
        found == inputs.end() ? nullptr : editor.stored(node.input(found->second));
    if (zeros != nullptr && zeros->type == DataType::i8 &&
        std::ranges::all_of(zeros->bytes(), [](std::byte byte) { return byte == std::byte{0}; }))
      node.inputs[found->second] = no_value;
  }
}

}  // namespace

void multiply_quantized_operands(Graph& graph) {
  multiply_codes(graph);
  drop_zero_points_of_zero(graph);
}

}  // namespace embercl
