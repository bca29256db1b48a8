#include <algorithm>

#include "plugin/compiler/graph_editor.hpp"
#include "plugin/compiler/graph_passes.hpp"

namespace embercl {
namespace {

// input x weights + bias, as a MatMul with an Add after it or as one Gemm.
struct Projection {
  const Node* product;
  const Node* sum;  // Null for a Gemm.
  ValueId bias;
  bool is_transposed;
  int64_t depth;
  int64_t width;
  size_t bias_rank;
};

std::optional<Projection> match_projection(const GraphEditor& editor, const Node& node) {
  if (!node.is("MatMul") && !node.is("Gemm")) return std::nullopt;
  const Shape weights = editor.stored_shape(node.input(1)).value_or(Shape{});
  if (weights.size() != 2 || node.input(0) == no_value) return std::nullopt;
  const bool is_transposed = node.get<int64_t>("transB", 0) != 0;
  Projection projection{&node,
                        nullptr,
                        node.input(2),
                        is_transposed,
                        weights[is_transposed ? 1 : 0],
                        weights[is_transposed ? 0 : 1]};
  if (node.is("MatMul")) {
    projection.sum = editor.only_reader(node.output(0), "Add");
    if (projection.sum == nullptr) return std::nullopt;
    projection.bias = projection.sum->input(projection.sum->input(0) == node.output(0) ? 1 : 0);
  }
  // The bias is a row, which may have axes of 1 before it.
  const Shape bias = editor.stored_shape(projection.bias).value_or(Shape{});
  Shape row(std::max<size_t>(bias.size(), 1), 1);
  row.back() = projection.width;
  projection.bias_rank = bias.size();
  const bool is_plain = node.get<int64_t>("transA", 0) == 0 && node.get<float>("alpha", 1) == 1 &&
                        node.get<float>("beta", 1) == 1;
  // Each part must start where the next kernel can load whole vectors.
  const bool suits = is_plain && bias == row && projection.width % 8 == 0;
  return suits ? std::optional(projection) : std::nullopt;
}

// Identifies the input, also when a host has given each Gemm a Reshape of its own.
std::string input_key(const GraphEditor& editor, const Projection& projection) {
  std::string key =
      sprint("{} {} {} ", projection.product->op, projection.depth, projection.bias_rank);
  const ValueId input = projection.product->inputs[0];
  const Node* reshape = editor.producer(input, "Reshape");
  const Tensor* shape = reshape == nullptr ? nullptr : editor.stored(reshape->input(1));
  if (shape == nullptr || reshape->get<int64_t>("allowzero", 0) != 0)
    return key + sprint("{}", input);
  key += sprint("{} as", reshape->input(0));
  for (int64_t i = 0; i < shape->count(); ++i) key += sprint(" {}", shape->integer_at(i));
  return key;
}

// Repeats the nodes between a stored tensor and the value, since they may come after `place`.
ValueId computed_before(GraphEditor& editor, const Node& place, ValueId value) {
  value = editor.original(value);
  for (const char* op : {"Cast", "Transpose"}) {
    if (const Node* step = editor.producer(value, op)) {
      return editor.insert(place, op, {computed_before(editor, place, step->input(0))},
                           step->attributes);
    }
  }
  return value;
}

void merge(GraphEditor& editor, const std::vector<Projection>& group) {
  const Node& first = *group.front().product;
  std::vector<ValueId> weights;
  std::vector<ValueId> biases;
  std::vector<ValueId> outputs;
  Shape widths;
  for (const Projection& projection : group) {
    const ValueId matrix = computed_before(editor, first, projection.product->inputs[1]);
    weights.push_back(projection.is_transposed ? editor.insert(first, "Transpose", {matrix})
                                               : matrix);
    biases.push_back(computed_before(editor, first, projection.bias));
    outputs.push_back(
        (projection.sum != nullptr ? projection.sum : projection.product)->outputs[0]);
    widths.push_back(projection.width);
    editor.remove(*projection.product);
    if (projection.sum != nullptr) editor.remove(*projection.sum);
  }
  const decltype(Node::attributes) last_axis{{"axis", int64_t{-1}}};
  const ValueId product = editor.insert(
      first, "MatMul", {first.inputs[0], editor.insert(first, "Concat", weights, last_axis)});
  const ValueId sum =
      editor.insert(first, "Add", {product, editor.insert(first, "Concat", biases, last_axis)});
  editor.insert(first, {first.name,
                        "Split",
                        "",
                        added_node_opset,
                        {sum},
                        outputs,
                        {{"axis", int64_t{-1}}, {"split", widths}}});
}

}  // namespace

void merge_projections(Graph& graph) {
  GraphEditor editor(graph);
  std::map<std::string, std::vector<Projection>> groups;
  for (const Node& node : graph.nodes) {
    if (const std::optional<Projection> projection = match_projection(editor, node)) {
      groups[input_key(editor, *projection)].push_back(*projection);
    }
  }
  for (const auto& [key, group] : groups) {
    if (group.size() > 1) merge(editor, group);
  }
  editor.apply();
}

}  // namespace embercl
