// Recognizes a constant matrix that a model widens from codes of 4 or 8 bits.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "plugin/graph/graph.hpp"

namespace embercl {

// A stored tensor with a number for each block of a matrix.
struct BlockNumbers {
  ValueId value = no_value;
  std::array<int64_t, 2> grid{1, 1};  // Its shape as a matrix. Along an axis of 1 it is broadcast.
};

// (code - zero point) * scale, for each element.
struct CodedMatrix {
  ValueId codes = no_value;        // Stored, in any shape that has this many elements.
  std::array<int64_t, 2> shape{};  // Before it is transposed, as are the blocks.
  std::array<int64_t, 2> block{};
  BlockNumbers scales;
  BlockNumbers zeros;  // May have no value.
  bool is_nf4 = false;
  bool is_transposed = false;
  DataType type = DataType::undefined;  // Of the result.
};

// Knows DequantizeLinear, and the Cast, Sub and Mul that OpenVINO's tools write.
class CodedMatrixFinder {
 public:
  // The graph may gain values, but its nodes must stay as they are.
  explicit CodedMatrixFinder(const Graph& graph) : graph_(graph) { note_producers(graph); }

  std::optional<CodedMatrix> find(ValueId value) const;
  // These look through Identity nodes, and the second through a Cast that widens a stored tensor.
  ValueId original(ValueId value) const;
  ValueId before_widening(ValueId value) const;

 private:
  struct Formula;

  void note_producers(const Body& body);
  const Node* producer(ValueId value, std::string_view op) const;
  const Tensor* stored(ValueId value) const;
  bool lists_normal_floats(const Node& gather) const;
  std::optional<Formula> dequantized(const Node& node) const;
  std::optional<Formula> written_out(const Node& product, size_t scale_index) const;
  std::optional<CodedMatrix> as_matrix(const Formula& formula, const Node* reshape) const;

  const Graph& graph_;
  std::unordered_map<ValueId, const Node*> producers_;
};

}  // namespace embercl
