// Operators that compute each element from the same element of their broadcast inputs.
#include <cmath>
#include <numbers>

#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

Expr math(Op op, const Expr& x) { return apply(op, {x}); }

Expr sigmoid(const Expr& x) { return 1.0 / (1.0 + math(Op::exp, -x)); }

Expr relu(const Expr& x) { return clamp(x, 0, scalar(highest_value(x->type), x->type)); }

Expr gelu(const Lowering& op, const Expr& x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Expr curve = op.node.get<std::string>("approximate", "none") == "tanh"
                         ? math(Op::tanh, x * (x * x * 0.044715 + 1.0) * (sqrt2 * inv_sqrtpi))
                         : math(Op::erf, x * (1 / sqrt2));
  return x * 0.5 * (curve + 1.0);
}

Expr clip(const Lowering& op, const Expr& x) {
  const auto bound = [&](std::string_view name, size_t index, Scalar none) {
    return op.node.has(name) ? Expr(op.real(name, 0)) : op.load_or(index, scalar(none, x->type));
  };
  return clamp(x, bound("min", 1, lowest_value(x->type)), bound("max", 2, highest_value(x->type)));
}

Expr power(const Lowering& op, const Expr& x) {
  const View& exponent = op.input(1);
  if (exponent.count() == 1 && exponent.rank() <= op.input(0).rank() &&
      op.builder.is_known(exponent)) {
    const double constant = op.host_input(1).real_at(0);
    if (constant == 2) return x * x;
    if (constant == 3) return x * x * x;
  }
  if (is_float(x->type))
    return cast(apply(Op::power, {x, cast(load(exponent), DataType::f32)}), x->type);
  const DataType wide = is_float(exponent.type) ? DataType::f32 : DataType::i64;
  return cast(apply(Op::power, {cast(x, wide), cast(load(exponent), wide)}), x->type);
}

// A row whose value comes from the first input and whatever else the node has.
template <class Formula>
Operator elementwise(Formula formula, std::string_view attributes = "") {
  return {.lower =
              [formula](Lowering& op) {
                if constexpr (std::is_invocable_v<Formula, Expr>) {
                  op.set_output(0, formula(op.load(0)));
                } else if constexpr (std::is_invocable_v<Formula, Expr, Expr>) {
                  op.set_output(0, formula(op.load(0), op.load(1)));
                } else {
                  op.set_output(0, formula(op, op.load(0)));
                }
              },
          .attributes = attributes,
          .folds = true};
}

Operator primitive_op(Op code, size_t arity) {
  return elementwise([=](const Lowering& op, const Expr& x) {
    return arity == 1 ? apply(code, {x}) : apply(code, {x, op.load(1)});
  });
}

Operator on_floats(Operator row) {
  row.floats_only = true;
  return row;
}

// Takes any number of inputs. Each step is stored, and fusion joins as many as fit in a kernel.
Operator variadic(Op code) {
  return {.lower =
              [code](Lowering& op) {
                View total = op.input(0);
                for (size_t i = 1; i < op.node.inputs.size(); ++i)
                  total = op.builder.map(apply(code, {load(total), op.load(i)}));
                op.set_output(0, total);
              },
          .folds = true};
}

void lower_cast(Lowering& op, DataType type) {
  if (op.input(0).type == type) {
    op.set_output(0, op.input(0));
  } else {
    op.set_output(0, cast(op.load(0), type));
  }
}

std::string check_cast(const Node& node, const Graph& /*graph*/) {
  const auto type = DataType(node.get<int64_t>("to"));
  return is_device_type(type) ? "" : sprint("the type {} is not supported", type_name(type));
}

void add_arithmetic(OperatorTable& table) {
  table["Add"] = primitive_op(Op::add, 2);
  table["Sub"] = primitive_op(Op::subtract, 2);
  table["Mul"] = primitive_op(Op::multiply, 2);
  table["Div"] = primitive_op(Op::divide, 2);
  table["Neg"] = primitive_op(Op::negate, 1);
  table["Abs"] = primitive_op(Op::abs, 1);
  table["Pow"] = elementwise(power);
  table["Sum"] = variadic(Op::add);
  table["Min"] = variadic(Op::minimum);
  table["Max"] = variadic(Op::maximum);
  table["Sqrt"] = on_floats(primitive_op(Op::sqrt, 1));
  table["Exp"] = on_floats(primitive_op(Op::exp, 1));
  table["Log"] = on_floats(primitive_op(Op::log, 1));
  table["Erf"] = on_floats(primitive_op(Op::erf, 1));
  table["Tanh"] = on_floats(primitive_op(Op::tanh, 1));
  table["Reciprocal"] = on_floats(elementwise([](const Expr& x) { return 1.0 / x; }));
}

void add_activations(OperatorTable& table) {
  table["Relu"] = elementwise(relu);
  table["Clip"] = elementwise(clip, "min max");
  table["Sigmoid"] = on_floats(elementwise(sigmoid));
  table["Gelu"] = on_floats(elementwise(gelu, "approximate"));
}

void add_logic(OperatorTable& table) {
  table["Equal"] = primitive_op(Op::equal, 2);
  table["Less"] = primitive_op(Op::less, 2);
  table["LessOrEqual"] = primitive_op(Op::less_equal, 2);
  table["Greater"] = elementwise([](const Expr& a, const Expr& b) { return a > b; });
  table["GreaterOrEqual"] = elementwise([](const Expr& a, const Expr& b) { return a >= b; });
  table["And"] = primitive_op(Op::bit_and, 2);
  table["Or"] = primitive_op(Op::bit_or, 2);
  table["Not"] = elementwise(logical_not);
  table["IsNaN"] = elementwise(is_nan);
  table["Where"] = elementwise([](const Lowering& op, const Expr& condition) {
    return select(condition, op.load(1), op.load(2));
  });
}

}  // namespace

void add_elementwise_operators(OperatorTable& table) {
  add_arithmetic(table);
  add_activations(table);
  add_logic(table);
  // The other attributes concern only 8-bit floats.
  table["Cast"] = {
      .lower = [](Lowering& op) { lower_cast(op, DataType(op.node.get<int64_t>("to"))); },
      .attributes = "to saturate round_mode",
      .since = 6,
      .folds = true,
      .check = check_cast};
  table["CastLike"] = {.lower = [](Lowering& op) { lower_cast(op, op.input(1).type); },
                       .attributes = "saturate round_mode",
                       .shape_inputs = inputs_at(1),
                       .folds = true};
}

}  // namespace embercl
