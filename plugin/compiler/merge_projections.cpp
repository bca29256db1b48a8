#include <algorithm>

#include "plugin/compiler/graph_editor.hpp"
#include "plugin/compiler/graph_passes.hpp"

namespace embercl {
namespace {

// input x weights + bias, as a MatMul with or without an Add after it, or as one Gemm.
struct Projection {
  const Node* product;
  bool is_transposed;
  int64_t depth;
  int64_t width;
  const Node* sum = nullptr;
  ValueId bias = no_value;
  size_t bias_rank = 1;
};

// Takes the value as the bias if it is a stored row, which may have axes of 1 before it.
bool take_bias(const GraphEditor& editor, Projection& projection, ValueId value) {
  const Shape bias = editor.stored_shape(value).value_or(Shape{});
  Shape row(std::max<size_t>(bias.size(), 1), 1);
  row.back() = projection.width;
  if (bias != row) return false;
  projection.bias = value;
  projection.bias_rank = bias.size();
  return true;
}

std::optional<Projection> match_projection(const GraphEditor& editor, const Node& node) {
  if (!node.is("MatMul") && !node.is("Gemm")) return std::nullopt;
  const Shape weights = editor.stored_shape(node.input(1)).value_or(Shape{});
  if (weights.size() != 2 || node.input(0) == no_value) return std::nullopt;
  const bool is_transposed = node.get<int64_t>("transB", 0) != 0;
  Projection projection{&node, is_transposed, weights[is_transposed ? 1 : 0],
                        weights[is_transposed ? 0 : 1]};
  const bool is_plain = node.get<int64_t>("transA", 0) == 0 && node.get<float>("alpha", 1) == 1 &&
                        node.get<float>("beta", 1) == 1;
  // Each part must start where the next kernel can load whole vectors.
  if (!is_plain || projection.width % 8 != 0) return std::nullopt;
  if (node.is("Gemm")) {
    const bool suits = node.input(2) == no_value || take_bias(editor, projection, node.input(2));
    return suits ? std::optional(projection) : std::nullopt;
  }
  const Node* sum = editor.only_reader(node.output(0), "Add");
  if (sum != nullptr &&
      take_bias(editor, projection, sum->input(sum->input(0) == node.output(0) ? 1 : 0))) {
    projection.sum = sum;
  }
  return projection;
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

// A row of zeros in the type of `like`.
ValueId zeros_before(GraphEditor& editor, const Node& place, int64_t width, ValueId like) {
  const Tensor zeros = Tensor::from_values(DataType::f32, {width}, std::vector<float>(width));
  return editor.insert(place, "CastLike", {editor.add_constant(zeros), like});
}

void merge(GraphEditor& editor, const std::vector<Projection>& group) {
  const Node& first = *group.front().product;
  const bool has_bias = std::ranges::any_of(
      group, [](const Projection& projection) { return projection.bias != no_value; });
  std::vector<ValueId> weights;
  std::vector<ValueId> biases;
  std::vector<ValueId> outputs;
  Shape widths;
  for (const Projection& projection : group) {
    const ValueId matrix = computed_before(editor, first, projection.product->inputs[1]);
    weights.push_back(projection.is_transposed ? editor.insert(first, "Transpose", {matrix})
                                               : matrix);
    if (has_bias) {
      biases.push_back(projection.bias == no_value
                           ? zeros_before(editor, first, projection.width, matrix)
                           : computed_before(editor, first, projection.bias));
    }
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
      has_bias ? editor.insert(first, "Add",
                               {product, editor.insert(first, "Concat", biases, last_axis)})
               : product;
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
