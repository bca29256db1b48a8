#include <algorithm>

#include "plugin/compiler/graph_editor.hpp"
#include "plugin/compiler/graph_passes.hpp"

namespace embercl {
namespace {

// input x weights + bias, as a MatMul or a MatMulNBits with or without an Add after it, or as one
// Gemm.
struct Projection {
  const Node* product;
  bool is_transposed;
  int64_t depth;
  int64_t width;
  const Node* sum = nullptr;
  ValueId bias = no_value;
  size_t bias_rank = 1;
  std::string coding;  // Equal for compressed weights whose rows can be joined.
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

void take_sum(const GraphEditor& editor, Projection& projection) {
  const ValueId product = projection.product->output(0);
  const Node* sum = editor.only_reader(product, "Add");
  if (sum != nullptr && take_bias(editor, projection, sum->input(sum->input(0) == product ? 1 : 0)))
    projection.sum = sum;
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
  take_sum(editor, projection);
  return projection;
}

std::optional<Projection> match_compressed(const Graph& graph, const GraphEditor& editor,
                                           const Node& node) {
  if (node.op != "MatMulNBits" || node.input(0) == no_value || !editor.is_constant(node.input(1)))
    return std::nullopt;
  Projection projection{&node, false, node.get<int64_t>("K"), node.get<int64_t>("N")};
  const Value& codes = graph.values[node.inputs[1]];
  const bool is_shared = editor.readers(node.inputs[1]).size() > 1;
  if (is_shared || !codes.shape || projection.width % 8 != 0) return std::nullopt;
  Shape extents;
  for (const Dimension& dimension : *codes.shape)
    extents.push_back(std::max<int64_t>(dimension.extent, 0));
  if (element_count(extents) == 0) return std::nullopt;
  const ValueId zeros = node.input(3);
  if (zeros != no_value && graph.values[zeros].type == DataType::undefined) return std::nullopt;
  projection.coding = sprint("{} {} {} {}", element_count(extents) / projection.width,
                             node.get<int64_t>("bits", 4), node.get<int64_t>("block_size"),
                             zeros == no_value ? "" : type_name(graph.values[zeros].type));
  if (node.input(5) == no_value) {
    take_sum(editor, projection);
  } else if (!take_bias(editor, projection, node.inputs[5])) {
    return std::nullopt;
  }
  return projection;
}

// The codes, the scales and any zero points of a MatMulNBits.
std::vector<ValueId> coded_operands(const Node& node) {
  std::vector<ValueId> operands{node.input(1), node.input(2)};
  if (node.input(3) != no_value) operands.push_back(node.inputs[3]);
  return operands;
}

// Identifies the input, also when a host has given each Gemm a Reshape of its own.
std::string input_key(const GraphEditor& editor, const Projection& projection) {
  std::string key = sprint("{} {} {} {} ", projection.product->op, projection.depth,
                           projection.bias_rank, projection.coding);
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

struct Product {
  ValueId result;
  ValueId typical;  // A constant of its type.
};

Product multiply_by_all(GraphEditor& editor, const std::vector<Projection>& group) {
  const Node& first = *group.front().product;
  std::vector<ValueId> weights;
  for (const Projection& projection : group) {
    const ValueId matrix = computed_before(editor, first, projection.product->inputs[1]);
    weights.push_back(projection.is_transposed ? editor.insert(first, "Transpose", {matrix})
                                               : matrix);
  }
  const ValueId all = editor.insert(first, "Concat", weights, {{"axis", int64_t{-1}}});
  return {editor.insert(first, "MatMul", {first.inputs[0], all}), all};
}

Product multiply_by_all_codes(GraphEditor& editor, const std::vector<Projection>& group) {
  const Node& first = *group.front().product;
  Node merged = first;
  merged.inputs.resize(1);
  merged.outputs = {editor.add_value()};
  for (size_t index = 1; index <= coded_operands(first).size(); ++index) {
    std::vector<ValueId> parts;
    for (const Projection& projection : group) {
      const Tensor rows = Tensor::from_values(DataType::i64, {2}, Shape{projection.width, -1});
      parts.push_back(editor.insert(
          first, "Reshape", {projection.product->inputs[index], editor.add_constant(rows)}));
    }
    merged.inputs.push_back(editor.insert(first, "Concat", parts, {{"axis", int64_t{0}}}));
  }
  int64_t width = 0;
  for (const Projection& projection : group) width += projection.width;
  merged.attributes["N"] = width;
  const Product product{merged.outputs[0], merged.inputs[2]};
  editor.insert(first, std::move(merged));
  return product;
}

void merge(GraphEditor& editor, const std::vector<Projection>& group) {
  const Node& first = *group.front().product;
  const bool has_bias = std::ranges::any_of(
      group, [](const Projection& projection) { return projection.bias != no_value; });
  const auto [product, typical] = group.front().coding.empty()
                                      ? multiply_by_all(editor, group)
                                      : multiply_by_all_codes(editor, group);
  std::vector<ValueId> biases;
  std::vector<ValueId> outputs;
  Shape widths;
  for (const Projection& projection : group) {
    if (has_bias) {
      biases.push_back(projection.bias == no_value
                           ? zeros_before(editor, first, projection.width, typical)
                           : computed_before(editor, first, projection.bias));
    }
    outputs.push_back(
        (projection.sum != nullptr ? projection.sum : projection.product)->outputs[0]);
    widths.push_back(projection.width);
    editor.remove(*projection.product);
    if (projection.sum != nullptr) editor.remove(*projection.sum);
  }
  const decltype(Node::attributes) last_axis{{"axis", int64_t{-1}}};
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
    std::optional<Projection> projection = match_projection(editor, node);
    if (!projection) projection = match_compressed(graph, editor, node);
    if (!projection) continue;
    std::vector<Projection>& group = groups[input_key(editor, *projection)];
    const auto is_ready = [&](ValueId value) {
      return editor.is_constant_before(value, group.empty() ? node : *group.front().product);
    };
    if (projection->coding.empty() || std::ranges::all_of(coded_operands(node), is_ready))
      group.push_back(*projection);
  }
  for (const auto& [key, group] : groups) {
    if (group.size() > 1) merge(editor, group);
  }
  editor.apply();
}

}  // namespace embercl
