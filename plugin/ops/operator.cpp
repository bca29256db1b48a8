#include "plugin/ops/operator.hpp"

namespace embercl {

const OperatorTable& operator_table() {
  // Never destroyed, because a thread may still be planning while the process exits.
  static const OperatorTable* const table = [] {
    auto* rows = new OperatorTable;
    add_control_operators(*rows);
    add_convolution_operators(*rows);
    add_elementwise_operators(*rows);
    add_gather_operators(*rows);
    add_matmul_operators(*rows);
    add_movement_operators(*rows);
    add_normalization_operators(*rows);
    add_pooling_operators(*rows);
    add_reduction_operators(*rows);
    add_shape_operators(*rows);
    return rows;
  }();
  return *table;
}

const Operator* find_operator(const Node& node) {
  const auto found =
      operator_table().find(node.domain.empty() ? node.op : node.domain + "." + node.op);
  return found == operator_table().end() ? nullptr : &found->second;
}

}  // namespace embercl
