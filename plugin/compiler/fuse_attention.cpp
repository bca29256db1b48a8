#include "kernel_selector/families/operand_layout.hpp"
#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

Expr without_casts(Expr expr) {
  while (expr->op == Op::cast && is_float(expr->type) && is_float(expr->inputs[0]->type))
    expr = expr->inputs[0];
  return expr;
}

bool is_result(const Expr& expr) { return without_casts(expr)->op == Op::result; }

// Matches select(is_nan(result), 0, result), which exporters add for rows that are masked whole.
bool replaces_nan_by_zero(const Expr& tail) {
  const Expr choice = without_casts(tail);
  if (choice->op != Op::select || !is_result(choice->inputs[2])) return false;
  const Expr& condition = choice->inputs[0];
  const std::optional<Scalar> zero = without_casts(choice->inputs[1])->fixed_scalar();
  if (!zero || zero->real != 0 || condition->op != Op::bit_xor) return false;
  const Expr& test = condition->inputs[0];
  return condition->inputs[1]->fixed_scalar().value_or(Scalar()).integer == 1 &&
         test->op == Op::equal && is_result(test->inputs[0]) && is_result(test->inputs[1]);
}

// Whether both views hold the same rows in the same order, with the last axis contiguous.
bool same_rows(const View& a, const View& b) {
  return is_row_major(a) && is_row_major(b) && same(a.count(), b.count()) &&
         same(a.offset, b.offset) && same(a.extent(-1), b.extent(-1));
}

// The same matrices under the batch axes of `model`, if those only split the view's own.
std::optional<View> with_batch_of(const View& model, const View& view) {
  Extents shape(model.shape.begin(), model.shape.end() - 2);
  Extents own(view.shape.begin(), view.shape.end() - 2);
  // No two axes with such gaps can merge. Then the answer is the same for any view.
  Extents gaps(own.size(), 1);
  for (size_t axis = own.size(); axis-- > 1;) gaps[axis - 1] = 2 * gaps[axis] * own[axis];
  if (!try_reshape({view.buffer, view.type, own, gaps}, shape)) return std::nullopt;
  shape.insert(shape.end(), view.shape.end() - 2, view.shape.end());
  return try_reshape(view, shape);
}

class AttentionFusion {
 public:
  AttentionFusion(PrimitiveGraph& graph, const Target& target)
      : primitives_(graph.primitives), builder_(graph, target), dataflow_(graph) {}

  void run() {
    for (size_t i = 0; i < primitives_.size(); ++i) fuse_ending_at(i);
    dataflow_.compact();
  }

 private:
  bool is_batched_product(const Primitive& primitive) const {
    return primitive.as<MatMul>() != nullptr &&
           primitive.as<MatMul>()->batch_rank == primitive.output.rank() - 2;
  }

  // Whether the primitive reads the buffer of `view` through that view alone.
  static bool reads_once(const Primitive& primitive, const View& view) {
    return std::ranges::count(buffers_read(primitive), view.buffer) == 1;
  }

  void fuse_ending_at(size_t last) {
    Primitive& mix = primitives_[last];
    if (!is_batched_product(mix) || !reads_once(mix, mix.inputs[0])) return;
    const std::optional<size_t> middle = dataflow_.only_writer(last, mix.inputs[0]);
    if (!middle) return;
    const Primitive& softmax = primitives_[*middle];
    const Normalize* normalize = softmax.as<Normalize>();
    if (normalize == nullptr || normalize->kind != Normalize::Kind::softmax ||
        normalize->column_rank != 1 || softmax.source->op != Op::load ||
        !same_rows(softmax.output, mix.inputs[0])) {
      return;
    }
    const bool nan_rows_are_zero = replaces_nan_by_zero(softmax.tail);
    std::optional<size_t> first = dataflow_.only_writer(*middle, softmax.source->view);
    if (!first || (!nan_rows_are_zero && !is_result(softmax.tail)) ||
        !same_rows(primitives_[*first].output, softmax.source->view))
      return;
    // A mask may split the batch in a way of its own, which has kept it apart from the product.
    const size_t scorer = *first;
    const Primitive& scoring = primitives_[scorer];
    if (scoring.as<Map>() != nullptr) first = product_before(scorer);
    if (!first) return;
    const Primitive& product = primitives_[*first];
    if (!is_batched_product(product) || !same(product.output.shape, mix.inputs[0].shape) ||
        !is_float(product.inputs[0].type)) {
      return;
    }
    const bool in_halves = product.in_halves && mix.in_halves;
    const DataType type = builder_.model_type(product.inputs[0]);
    if (!has_attention_kernel(builder_.target().device, in_halves ? DataType::f16 : type,
                              product.inputs[0].extent(-1).fixed().value_or(0),
                              mix.inputs[1].extent(-1).fixed().value_or(0)) ||
        builder_.model_type(mix.inputs[1]) != type) {
      return;
    }

    Expr score = product.tail;
    if (scorer != *first && !takes_batch_of(scoring, product, mix, score)) return;
    const View queries = without_scale(*first, product.inputs[0], score);
    const View keys = swap_last_axes(without_scale(*first, product.inputs[1], score));
    mix.operation = Attention{nan_rows_are_zero, normalize->hidden_rows_are_zero};
    mix.inputs = {queries, keys, mix.inputs[1]};
    if (scorer != *first) {
      const auto split = [&](const View& view) {
        return with_batch_of(scoring.output, view).value_or(view);
      };
      for (View& input : mix.inputs) input = split(input);
      mix.tail = change_loads(mix.tail, split);
      mix.output = split(mix.output);
      dataflow_.merge(scorer, last);
    }
    mix.source = score;
    mix.in_halves = in_halves;
    mix.in_tf32 = mix.in_tf32 && product.in_tf32;
    dataflow_.merge(*middle, last);
    dataflow_.merge(*first, last);
  }

  // The product whose rows the map reads in their own order.
  std::optional<size_t> product_before(size_t index) const {
    const Primitive& map = primitives_[index];
    for (const Term* term : terms_of(map.tail)) {
      const View& view = term->view;
      if (term->op != Op::load || view.buffer < 0 || !reads_once(map, view)) continue;
      const std::optional<size_t> writer = dataflow_.only_writer(index, view);
      if (!writer || !is_batched_product(primitives_[*writer])) continue;
      const View& scores = primitives_[*writer].output;
      if (view.rank() > scores.rank() && same_rows(scores, view) &&
          same(scores.extent(-2), view.extent(-2)))
        return writer;
    }
    return std::nullopt;
  }

  // Whether both products can have the batch axes of the map between them. If so, the score goes on
  // through that map.
  static bool takes_batch_of(const Primitive& map, const Primitive& product, const Primitive& mix,
                             Expr& score) {
    bool can = true;
    const auto split = [&](const View& view) {
      const std::optional<View> reshaped = with_batch_of(map.output, view);
      can = can && reshaped.has_value();
      return reshaped.value_or(view);
    };
    for (const View& view : {product.inputs[0], product.inputs[1], mix.inputs[1], mix.output})
      split(view);
    change_loads(mix.tail, split);
    const Expr own = change_loads(score, split);
    if (!can) return false;
    score = replace_leaves(map.tail, [&](const Term& leaf) {
      return leaf.op == Op::load && leaf.view.buffer == product.output.buffer ? own : Expr();
    });
    return true;
  }

  // Where the operand is only a scaled copy, gives the original and scales the score instead.
  View without_scale(size_t reader, const View& operand, Expr& score) {
    const std::optional<size_t> writer = dataflow_.only_writer(reader, operand);
    if (!writer || !reads_once(primitives_[reader], operand)) return operand;
    const Primitive& map = primitives_[*writer];
    const Expr& tail = map.tail;
    if (map.as<Map>() == nullptr || tail->op != Op::multiply || tail->inputs[0]->op != Op::load ||
        tail->inputs[1]->op != Op::scalar) {
      return operand;
    }
    const std::optional<View> original = reindex(tail->inputs[0]->view, map.output, operand);
    if (!original || original->type != operand.type) return operand;
    score = replace_result(score, result(DataType::f32) * tail->inputs[1]);
    dataflow_.merge(*writer, reader);
    return *original;
  }

  std::vector<Primitive>& primitives_;
  Builder builder_;
  Dataflow dataflow_;
};

}  // namespace

void fuse_attention(PrimitiveGraph& graph, const Target& target) {
  AttentionFusion(graph, target).run();
}

}  // namespace embercl
