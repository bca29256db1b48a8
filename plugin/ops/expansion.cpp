#include "plugin/ops/expansion.hpp"

#include <utility>

#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

constexpr int expansion_opset = 21;

}  // namespace

ValueId Expansion::add(std::string op, std::vector<ValueId> inputs) {
  const ValueId output = graph_.add_value({node_.name});
  nodes_.push_back({node_.name, std::move(op), "", expansion_opset, std::move(inputs), {output}});
  return output;
}

std::vector<ValueId> Expansion::add_own(std::string op, std::vector<ValueId> inputs,
                                        const std::vector<DataType>& output_types) {
  std::vector<ValueId> outputs;
  outputs.reserve(output_types.size());
  for (const DataType type : output_types) outputs.push_back(graph_.add_value({node_.name, type}));
  nodes_.push_back({node_.name, std::move(op), std::string(compiler_domain), 1, std::move(inputs),
                    outputs, node_.attributes});
  return outputs;
}

ValueId Expansion::list_of(int64_t number) {
  return graph_.add_constant("", Tensor::from_values(DataType::i64, {1}, Shape{number}));
}

ValueId Expansion::non_zero_positions(ValueId tensor) {
  const std::vector<ValueId> found =
      add_own("FindNonZero", {tensor}, {DataType::i32, DataType::i64});
  graph_.values[found[1]].shape = dimensions({1});
  const ValueId positions = add("Slice", {found[0], list_of(0), found[1]});
  graph_.values[positions].type = DataType::i32;
  return positions;
}

std::vector<Node> Expansion::finish() {
  nodes_.back().outputs = node_.outputs;
  nodes_.back().attributes = node_.attributes;
  return std::move(nodes_);
}

}  // namespace embercl
