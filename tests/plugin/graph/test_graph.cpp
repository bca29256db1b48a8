#include "tests/plugin/graph/test_graph.hpp"

#include <algorithm>
#include <cmath>

namespace embercl {

Tensor tensor_of(DataType type, const Shape& shape, const std::vector<double>& values) {
  if (type == DataType::boolean)
    return Tensor::from_values(type, shape, std::vector<uint8_t>(values.begin(), values.end()));
  if (type == DataType::f32)
    return Tensor::from_values(type, shape, std::vector<float>(values.begin(), values.end()));
  std::vector<uint16_t> halves;
  halves.reserve(values.size());
  for (const double value : values) halves.push_back(float_to_half(float(value)));
  return Tensor::from_values(type, shape, halves);
}

Tensor TestGraph::random_tensor(const Shape& shape, double scale) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) {
    const double unit = double(random_() % 2048) / 1024 - 1;
    value = half_to_float(float_to_half(float(unit * scale)));
  }
  return tensor_of(type_, shape, values);
}

ValueId TestGraph::input(const Shape& shape, double scale) {
  const ValueId value = input(random_tensor(shape, scale));
  input_scales_.back() = scale;
  return value;
}

ValueId TestGraph::input(Tensor tensor) {
  std::vector<Dimension> dimensions;
  for (const int64_t extent : tensor.shape) dimensions.push_back({extent});
  graph.inputs.push_back(
      graph.add_value({sprint("input{}", inputs.size()), tensor.type, dimensions}));
  inputs.push_back(std::move(tensor));
  input_scales_.push_back(0);
  return graph.inputs.back();
}

ValueId TestGraph::open(ValueId input, size_t axis, std::string name) {
  graph.values[input].shape.value().at(axis) = {-1, std::move(name)};
  return input;
}

ValueId TestGraph::weight(const Shape& shape, double scale) {
  return graph.add_constant("weight", random_tensor(shape, scale));
}

ValueId TestGraph::number(double value) {
  return graph.add_constant("number", tensor_of(type_, {}, {value}));
}

ValueId TestGraph::integers(const Shape& values) {
  return graph.add_constant("integers",
                            Tensor::from_values(DataType::i64, {int64_t(values.size())}, values));
}

ValueId TestGraph::node(const std::string& op, std::vector<ValueId> from, Attributes attributes) {
  const std::string name = sprint("node{}", graph.nodes.size());
  const ValueId result = graph.add_value({name});
  graph.nodes.push_back({name, op, "", 20, std::move(from), {result}, std::move(attributes)});
  return result;
}

ValueId TestGraph::compressed_product(ValueId input, int64_t k, int64_t n, int64_t bits,
                                      int64_t block, bool has_zeros) {
  const auto codes = [&](int64_t columns) {
    return graph.add_constant("codes", bytes(DataType::u8, {n, columns}));
  };
  const int64_t blocks = ceil_div(k, block);
  std::vector<ValueId> inputs{input, codes(blocks * block * bits / 8),
                              weight({n, blocks}, 1.0 / double(1 << bits))};
  if (has_zeros) inputs.push_back(codes(ceil_div(blocks * bits, 8)));
  const ValueId product =
      node("MatMulNBits", inputs, {{"K", k}, {"N", n}, {"bits", bits}, {"block_size", block}});
  graph.nodes.back().domain = "com.microsoft";
  return product;
}

Tensor TestGraph::bytes(DataType type, const Shape& shape) {
  std::vector<std::byte> values(element_count(shape));
  for (std::byte& value : values) value = std::byte(random_());
  return Tensor::from_bytes(type, shape, std::move(values));
}

void TestGraph::cached_attention(int64_t tokens, const std::vector<int32_t>& lengths, int64_t room,
                                 int64_t size) {
  const int64_t heads = 4;
  const int64_t groups = 2;
  const int64_t batch = std::ssize(lengths);
  const auto cache = [&] { return open(input({batch, groups, room, size}), 2, "rows"); };
  std::vector<int32_t> last_rows = lengths;
  for (int32_t& row : last_rows) --row;
  const Tensor total = Tensor::from_values<int32_t>(DataType::i32, {}, {std::ranges::max(lengths)});
  node("GroupQueryAttention",
       {open(input({batch, tokens, (heads + 2 * groups) * size}), 1), no_value, no_value, cache(),
        cache(), input(Tensor::from_values(DataType::i32, {batch}, last_rows)),
        graph.add_constant("total", total), weight({room + tokens, size / 2}),
        weight({room + tokens, size / 2})},
       {{"num_heads", heads}, {"kv_num_heads", groups}, {"do_rotary", int64_t{1}}});
  Node& attention = graph.nodes.back();
  attention.domain = "com.microsoft";
  attention.opset = 1;
  for (int i = 0; i < 2; ++i) attention.outputs.push_back(graph.add_value({}));
  graph.outputs = attention.outputs;
}

void TestGraph::recurrent_layer(const std::string& op, const std::vector<int32_t>& lengths,
                                int64_t units, Attributes attributes) {
  const int64_t features = 8;
  const int64_t batch = std::ssize(lengths);
  const int64_t width = units * (op == "LSTM" ? 4 : op == "GRU" ? 3 : 1);
  const int states = op == "LSTM" ? 2 : 1;
  std::vector<ValueId> from{
      input({std::ranges::max(lengths), batch, features}), weight({2, width, features}, 0.5),
      weight({2, width, units}, 1 / std::sqrt(double(units))), weight({2, 2 * width}, 0.5),
      input(Tensor::from_values(DataType::i32, {batch}, lengths))};
  for (int i = 0; i < states; ++i) from.push_back(input({2, batch, units}));
  attributes.emplace("direction", std::string("bidirectional"));
  node(op, from, std::move(attributes));
  for (int i = 0; i < states; ++i) graph.nodes.back().outputs.push_back(graph.add_value({}));
  graph.outputs = graph.nodes.back().outputs;
}

ValueId TestGraph::transpose(ValueId value, const Shape& permutation) {
  return node("Transpose", {value}, {{"perm", permutation}});
}

std::vector<Tensor> TestGraph::other_inputs() {
  std::vector<Tensor> others = inputs;
  for (size_t i = 0; i < others.size(); ++i) {
    if (input_scales_[i] != 0) others[i] = random_tensor(others[i].shape, input_scales_[i]);
  }
  return others;
}

std::vector<LaunchReport> launches_of(const Plan& plan) {
  return report_plan(plan, plan.example).launches;
}

}  // namespace embercl
