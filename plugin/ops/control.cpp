// Control flow that is decided while planning.
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

void lower_if(Lowering& op) {
  const std::vector<int64_t> condition = op.integers(0);
  expect(condition.size() == 1, "its condition has {} elements", condition.size());
  op.inline_body(
      *op.node.get<std::shared_ptr<const Body>>(condition[0] != 0 ? "then_branch" : "else_branch"));
}

}  // namespace

void add_control_operators(OperatorTable& table) {
  table["If"] = {.lower = lower_if,
                 .attributes = "then_branch else_branch",
                 .host_inputs = inputs_at(0),
                 .folds = true};
}

}  // namespace embercl
