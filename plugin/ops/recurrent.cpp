// LSTM, GRU and RNN. One multiply takes the inputs of all steps, gates and directions, and a
// Recurrence does the rest.
#include <algorithm>
#include <limits>

#include "plugin/ops/byte_product.hpp"
#include "plugin/ops/matmul.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/recurrent_activations.hpp"
#include "plugin/ops/scaled_matmul.hpp"

namespace embercl {
namespace {

int64_t direction_count(const Node& node) {
  return node.get<std::string>("direction", "forward") == "bidirectional" ? 2 : 1;
}

// Without its activations.
Recurrence cell_of(const Node& node) {
  using enum Recurrence::Cell;
  const auto is_set = [&](std::string_view name) { return node.get<int64_t>(name, 0) != 0; };
  return {.cell = node.is("RNN")   ? plain
                  : node.is("GRU") ? (is_set("linear_before_reset") ? gru_linear : gru)
                                   : (is_set("input_forget") ? lstm_coupled : lstm),
          .reverse = node.get<std::string>("direction", "forward") == "reverse",
          .has_peepholes = node.op.ends_with("LSTM") && node.input(7) != no_value};
}

// The codes of a quantized layer's input 1, as one matrix. Once it is packed, only its shape is
// left.
View code_matrix(const Lowering& op) {
  const View& codes = op.input(1);
  expect(codes.rank() == 3 && is_byte(codes.type),
         "its weights are {} of shape {}, but must be bytes with three axes", type_name(codes.type),
         shape_text(codes.shape));
  const Extents shape{codes.shape[1], codes.shape[0] * codes.shape[2]};
  return op.is_packed() ? dense_view(zero_buffer, codes.type, shape)
                        : op.builder.reshape(permute(codes, {1, 0, 2}), shape);
}

class RecurrentLayer {
 public:
  // `units_axis` is that of input 2 which the state is multiplied along.
  RecurrentLayer(Lowering& op, int units_axis)
      : op_(op),
        builder_(op.builder),
        recurrence_(cell_of(op.node)),
        directions_(pin(op.input(1, 3).shape[0])),
        units_(op.integer("hidden_size", pin(op.input(2, 3).shape[units_axis]))),
        width_(Extent(units_) * recurrence_.gates()),
        features_(pin(op.input(1).shape[units_axis])) {
    expect(units_ > 0, "hidden_size is {}", units_);
    expect(directions_ == direction_count(op.node), "its weights have {} directions, but need {}",
           directions_, direction_count(op.node));
    const bool is_turned = units_axis == 1;
    shaped(1, is_turned ? Extents{directions_, features_, width_}
                        : Extents{directions_, width_, features_});
    shaped(2,
           is_turned ? Extents{directions_, units_, width_} : Extents{directions_, width_, units_});
  }

  // The rows of the inputs' weights and then of the state's, with a column for each gate's units.
  View pack_floats() const {
    const View both =
        builder_.allocate(op_.input(1).type, {features_ + units_, directions_, width_});
    builder_.fill({{slice(both, 0, 0, features_), load(permute(op_.input(1), {2, 0, 1}))},
                   {slice(both, 0, features_, units_), load(permute(op_.input(2), {2, 0, 1}))}});
    return pack_right_operand(builder_, builder_.reshape(both, {both.shape[0], columns()}));
  }

  void lower_floats() const {
    const View packed = op_.packed();
    View products = multiply_matrices(builder_, sequence(), slice(packed, 0, 0, features_));
    if (const std::optional<View> added = bias())
      products = builder_.map(load(products) + load(*added));
    recur(products, split_axis(slice(packed, 0, features_, units_), 1, directions_));
  }

  // The state is not rounded to bytes, which would cost time and accuracy in every step.
  void lower_quantized() const {
    const std::vector<View> left = op_.lower_as("DynamicQuantizeLinear", {sequence()}, 3);
    const auto listed = [&](size_t index) {
      return builder_.reshape(for_each_column(index), {columns()});
    };
    const View products = multiply_quantized(op_, {left[0], left[1], left[2]},
                                             {code_matrix(op_), listed(8), listed(9)}, bias());
    const auto real = [](const View& view) { return cast(load(view), DataType::f32); };
    const Expr centred = real(permute(op_.input(2), {1, 0, 2})) - real(for_each_column(11));
    recur(products, builder_.map(centred * real(for_each_column(10)), {units_, directions_, width_},
                                 all_axes(3)));
  }

 private:
  Extent columns() const { return directions_ * width_; }
  bool is_batch_first() const { return op_.flag("layout"); }

  const View& shaped(size_t index, const Extents& shape) const {
    const View& view = op_.input(index);
    expect(view.shape == shape, "input {} has the shape {}, but needs {}", index,
           shape_text(view.shape), shape_text(shape));
    return view;
  }

  const View& sequence() const {
    const View& input = op_.input(0, 3);
    return shaped(0, {input.shape[0], input.shape[1], features_});
  }

  View for_each_column(size_t index) const {
    const View given = op_.input(index).rank() == 1
                           ? builder_.reshape(shaped(index, {directions_}), {directions_, 1})
                           : shaped(index, {directions_, width_});
    return broadcast(given, {directions_, width_});
  }

  View zeros(const Extents& shape) const {
    return broadcast(builder_.of_elements(DataType::f32, {}, {0}), shape);
  }

  // The sum of the two biases, but for one that a reset applies to.
  std::optional<View> bias() const {
    if (!op_.has_input(3)) return std::nullopt;
    const View& both = shaped(3, {directions_, 2 * width_});
    const Extents shape{directions_, width_};
    Expr second = load(slice(both, 1, width_, width_));
    if (recurrence_.cell == Recurrence::Cell::gru_linear)
      second = select(coordinate(shape, 1) < 2 * units_, second, 0);
    return builder_.reshape(builder_.map(load(slice(both, 1, 0, width_)) + second, shape),
                            {columns()});
  }

  View own_parameters() const {
    const Extents shape{directions_, 3, units_};
    if (recurrence_.has_peepholes) return split_axis(shaped(7, {directions_, 3 * units_}), 1, 3);
    if (recurrence_.cell != Recurrence::Cell::gru_linear || !op_.has_input(3)) return zeros(shape);
    return broadcast(split_axis(slice(op_.input(3), 1, 5 * units_, units_), 1, 1), shape);
  }

  View lengths(Extent steps, Extent batch) const {
    if (!op_.has_input(4)) {
      const Extent all = std::numeric_limits<int32_t>::max();
      return broadcast(builder_.of_elements(DataType::i32, {}, {all}), {batch});
    }
    const Expr length = cast(load(shaped(4, {batch})), DataType::i64);
    const std::string fault = sprint("{}: a sequence length is out of range", op_.node.describe());
    return builder_.map(
        cast(require((length >= 0) & (length <= steps), length, fault), DataType::i32));
  }

  View first_states(Extent batch) const {
    const Extents one{1, batch, directions_, units_};
    const auto given = [&](size_t index) {
      if (!op_.has_input(index)) return zeros(one);
      return broadcast(is_batch_first()
                           ? shaped(index, {batch, directions_, units_})
                           : permute(shaped(index, {directions_, batch, units_}), {1, 0, 2}),
                       one);
    };
    if (!recurrence_.is_lstm()) return given(5);
    const Extents two{2, batch, directions_, units_};
    if (!op_.has_input(5) && !op_.has_input(6)) return zeros(two);
    View both = builder_.allocate(DataType::f32, two);
    builder_.fill({{slice(both, 0, 0, 1), load(given(5))}, {slice(both, 0, 1, 1), load(given(6))}});
    return both;
  }

  // `products` are in the order of the node's first input.
  void recur(const View& products, const View& weights) const {
    const View given =
        split_axis(is_batch_first() ? permute(products, {1, 0, 2}) : products, 2, directions_);
    const Extent steps = given.shape[0];
    const Extent batch = given.shape[1];
    Recurrence recurrence = recurrence_;
    recurrence.activations = recurrent_activations(op_.node, directions_);
    const View output = builder_.allocate(
        op_.input(0).type, {steps + recurrence.states(), batch, directions_, units_});
    builder_.emit(
        {.operation = std::move(recurrence),
         .inputs = {given, weights, lengths(steps, batch), first_states(batch), own_parameters()},
         .output = output});
    op_.set_output(0, permute(slice(output, 0, 0, steps),
                              is_batch_first() ? Axes{1, 0, 2, 3} : Axes{0, 2, 1, 3}));
    for (int state = 0; state < recurrence_.states(); ++state) {
      const View last =
          builder_.reshape(slice(output, 0, steps + state, 1), {batch, directions_, units_});
      op_.set_output(1 + state, is_batch_first() ? last : permute(last, {1, 0, 2}));
    }
  }

  Lowering& op_;
  Builder& builder_;
  Recurrence recurrence_;
  int64_t directions_;
  int64_t units_;
  Extent width_;  // Of the gates of one direction.
  int64_t features_;
};

std::string check_recurrent(const Node& node, const Graph& /*graph*/) {
  if (node.get<int64_t>("layout", 0) != 0 && node.get<int64_t>("layout") != 1)
    return sprint("layout={} is not supported", node.get<int64_t>("layout"));
  std::string reason = check_choice(node, "direction", "forward reverse bidirectional");
  if (reason.empty()) recurrent_activations(node, direction_count(node));
  return reason;
}

Operator recurrent_operator(std::string_view attributes) {
  return {.lower = [](Lowering& op) { RecurrentLayer(op, 2).lower_floats(); },
          .attributes = attributes,
          .since = 7,
          .index_inputs = inputs_at(4),
          .floats_only = true,
          .may_omit_first_output = true,
          .check = check_recurrent,
          .pack = [](Lowering& op) { return RecurrentLayer(op, 2).pack_floats(); },
          .packed_inputs = inputs_at(1, 2),
          .limits = recurrent_activation_limits};
}

}  // namespace

void add_recurrent_operators(OperatorTable& table) {
  table["RNN"] = recurrent_operator(
      "activation_alpha activation_beta activations clip direction hidden_size layout");
  table["GRU"] = recurrent_operator(
      "activation_alpha activation_beta activations clip direction hidden_size layout "
      "linear_before_reset");
  table["LSTM"] = recurrent_operator(
      "activation_alpha activation_beta activations clip direction hidden_size input_forget "
      "layout");
  Operator& quantized = table["com.microsoft.DynamicQuantizeLSTM"] = recurrent_operator(
      "activation_alpha activation_beta activations clip direction hidden_size input_forget");
  quantized.lower = [](Lowering& op) { RecurrentLayer(op, 1).lower_quantized(); };
  quantized.since = 1;
  quantized.pack = [](Lowering& op) { return pack_matrix_of_bytes(op.builder, code_matrix(op)); };
  quantized.packed_inputs = inputs_at(1);
}

}  // namespace embercl
