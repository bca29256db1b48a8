// Builds small graphs for tests, with random inputs and weights.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "plugin/compiler/plan_report.hpp"
#include "plugin/graph/graph.hpp"

namespace embercl {

using Attributes = decltype(Node::attributes);

// For the two float types, and booleans.
Tensor tensor_of(DataType type, const Shape& shape, const std::vector<double>& values);

class TestGraph {
 public:
  // `type` is that of all floats. Their random values lie within `scale` of zero, and are exact
  // in f16.
  explicit TestGraph(DataType type = DataType::f32, unsigned seed = 0)
      : type_(type), random_(seed) {}

  ValueId input(const Shape& shape, double scale = 1);
  ValueId input(Tensor tensor);
  // Declares one axis of an input as open.
  ValueId open(ValueId input, size_t axis, std::string name = {});
  ValueId weight(const Shape& shape, double scale = 1);
  ValueId number(double value);
  ValueId integers(const Shape& values);

  ValueId node(const std::string& op, std::vector<ValueId> from, Attributes attributes = {});
  // With random codes of `bits` in blocks of `block`, and packed zero points if `has_zeros`.
  ValueId compressed_product(ValueId input, int64_t k, int64_t n, int64_t bits, int64_t block,
                             bool has_zeros);
  // Any values of u8 or i8.
  Tensor bytes(DataType type, const Shape& shape);
  // With rotation, and caches of `room` rows that are outputs as well as its result. Each entry's
  // length includes the tokens.
  void cached_attention(int64_t tokens, const std::vector<int32_t>& lengths, int64_t room,
                        int64_t size);
  // In both directions, with biases and first states. All of its results are outputs.
  void recurrent_layer(const std::string& op, const std::vector<int32_t>& lengths, int64_t units,
                       Attributes attributes);
  ValueId transpose(ValueId value, const Shape& permutation);
  void output(ValueId value) { graph.outputs.push_back(value); }

  DataType type() const { return type_; }
  // Other random values for the inputs that have random ones.
  std::vector<Tensor> other_inputs();

  Graph graph;
  std::vector<Tensor> inputs;

 private:
  Tensor random_tensor(const Shape& shape, double scale);

  DataType type_;
  std::mt19937 random_;
  std::vector<double> input_scales_;  // 0 where the values were given.
};

// Those of a steady run on the shapes that it was made from.
std::vector<LaunchReport> launches_of(const Plan& plan);

}  // namespace embercl
