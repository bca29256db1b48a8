#include "tests/plugin/graph/test_graph.hpp"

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
  const auto bytes = [&](int64_t columns) {
    std::vector<uint8_t> values(n * columns);
    for (uint8_t& value : values) value = uint8_t(random_());
    return graph.add_constant("codes", Tensor::from_values(DataType::u8, {n, columns}, values));
  };
  const int64_t blocks = ceil_div(k, block);
  std::vector<ValueId> inputs{input, bytes(blocks * block * bits / 8),
                              weight({n, blocks}, 1.0 / double(1 << bits))};
  if (has_zeros) inputs.push_back(bytes(ceil_div(blocks * bits, 8)));
  const ValueId product =
      node("MatMulNBits", inputs, {{"K", k}, {"N", n}, {"bits", bits}, {"block_size", block}});
  graph.nodes.back().domain = "com.microsoft";
  return product;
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
