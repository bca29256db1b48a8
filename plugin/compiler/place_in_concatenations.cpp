// A tensor that is copied into a concatenation can lie there from the start, and a concatenation
// whose pieces already lie side by side in another is a part of that.
//
// A buffer may then be read before all of it is written, which the earlier passes do not expect.
#include <algorithm>
#include <iterator>

#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// Operands keep their alignment if they move by multiples of this.
constexpr int64_t operand_alignment = 16;

// Where a buffer lies within another: as rows of `run` elements that are `pitch` apart or, if those
// are equal, in one piece.
struct Placing {
  BufferId inner;
  BufferId outer;
  Extent run = 1;
  Extent pitch = 1;
  Extent offset;

  bool has_gaps() const { return !same(run, pitch); }

  // Nothing if an axis of the view crosses from one row to the next.
  std::optional<View> moved(View view) const {
    view.buffer = outer;
    if (!has_gaps()) {
      view.offset += offset;
      return view;
    }
    const bool starts_row = divides(run, view.offset);
    if (!starts_row && !(view.offset.fixed() && run.fixed())) return std::nullopt;
    const Extent start = starts_row ? 0 : view.offset % run;
    Extent end = start + 1;
    for (int axis = 0; axis < view.rank(); ++axis) {
      Extent& stride = view.strides[axis];
      if (divides(run, stride)) {
        stride = stride / run * pitch;
      } else if (stride.resolved().factor() < 0) {
        return std::nullopt;
      } else {
        end += (view.shape[axis] - 1) * stride;
      }
    }
    view.offset = view.offset / run * pitch + start + offset;
    return (run - end).fixed().value_or(-1) >= 0 ? std::optional(view) : std::nullopt;
  }

  bool pairs(const View& in_inner, const View& in_outer) const {
    const std::optional<View> view = moved(in_inner);
    return view && view->buffer == in_outer.buffer && same(view->offset, in_outer.offset) &&
           std::ranges::all_of(all_axes(view->rank()), [&](int axis) {
             return !is_long(view->shape[axis]) ||
                    same(view->strides[axis], in_outer.strides[axis]);
           });
  }
};

// The placing under which two views of one shape would be the same elements.
std::optional<Placing> placing_of(const View& inner, const View& outer) {
  Placing placing{inner.buffer, outer.buffer};
  for (const int axis : memory_order(inner)) {
    if (!is_long(inner.shape[axis]) || same(inner.strides[axis], outer.strides[axis])) continue;
    placing.run = inner.strides[axis];
    placing.pitch = outer.strides[axis];
  }
  // Rows of single elements would be a transposition, which no kernel stores well.
  if (placing.has_gaps() && (typical(placing.run) < 2 || placing.run.resolved().factor() < 0))
    return std::nullopt;
  const std::optional<View> view = placing.moved(inner);
  if (view) placing.offset = outer.offset - view->offset;
  return placing.pairs(inner, outer) ? std::optional(placing) : std::nullopt;
}

class ConcatenationPlacer {
 public:
  explicit ConcatenationPlacer(PrimitiveGraph& graph)
      : graph_(graph),
        follows_inputs_(find_what_follows_inputs(graph)),
        users_(graph.buffers.size()),
        is_dropped_(graph.primitives.size()),
        holds_others_(graph.buffers.size()) {
    for (size_t i = 0; i < graph.primitives.size(); ++i) {
      std::vector<BufferId> used = buffers_read(graph.primitives[i]);
      used.push_back(graph.primitives[i].output.buffer);
      for (const BufferId buffer : used) {
        std::vector<size_t>& users = users_[buffer];
        if (users.empty() || users.back() != i) users.push_back(i);
      }
    }
  }

  // From the last, so that the largest concatenation takes in the others, and nothing moves twice.
  void run() {
    for (size_t i = graph_.primitives.size(); i-- > 0;) {
      const Primitive& copy = graph_.primitives[i];
      if (is_dropped_[i] || !is_plain_copy(copy, graph_)) continue;
      const View from = copy.tail->view;
      const View to = copy.output;
      if (from.buffer == to.buffer) continue;
      if (holds_others_[from.buffer]) {
        place(placing_of(to, from), false);
      } else {
        place(placing_of(from, to), true);
      }
    }
    std::vector<Primitive> kept;
    for (size_t i = 0; i < graph_.primitives.size(); ++i) {
      if (!is_dropped_[i]) kept.push_back(std::move(graph_.primitives[i]));
    }
    graph_.primitives = std::move(kept);
  }

 private:
  // The copies that the placing makes needless must cover the inner buffer.
  void place(const std::optional<Placing>& placing, bool inner_is_source) {
    if (!placing || holds_others_[placing->inner] || !follows_inputs_[placing->inner]) return;
    const Buffer& inner = graph_.buffers[placing->inner];
    const Buffer& outer = graph_.buffers[placing->outer];
    if (inner.role != Buffer::Role::temporary || outer.role != Buffer::Role::temporary ||
        inner.stands_in != outer.stands_in ||
        (!inner_is_source && !follows_inputs_[placing->outer]))
      return;
    std::vector<size_t> copies;
    std::vector<size_t> others;
    Extent copied = 0;
    for (const size_t index : users_[placing->inner]) {
      if (is_dropped_[index]) continue;
      const Primitive& user = graph_.primitives[index];
      const View& own = inner_is_source ? user.tail->view : user.output;
      if (is_plain_copy(user, graph_) && own.buffer == placing->inner &&
          placing->pairs(own, inner_is_source ? user.output : user.tail->view)) {
        copies.push_back(index);
        copied += own.count();
      } else if (can_move(user, *placing)) {
        others.push_back(index);
      } else {
        return;
      }
    }
    if (!same(copied, inner.count)) return;
    for (const size_t index : copies) is_dropped_[index] = true;
    for (const size_t index : others) {
      change_views(graph_.primitives[index], [&](const View& view) {
        return view.buffer == placing->inner ? placing->moved(view).value_or(view) : view;
      });
    }
    holds_others_[placing->outer] = true;
  }

  static bool can_move(const Primitive& user, const Placing& placing) {
    if (user.as<Append>() != nullptr) return false;
    const auto is_inner = [&](const View& view) { return view.buffer == placing.inner; };
    const bool slides = user.as<Convolution>() != nullptr || user.as<Pool>() != nullptr;
    for (size_t i = 0; i < user.inputs.size(); ++i) {
      if (!is_inner(user.inputs[i])) continue;
      const bool is_aligned = divides(operand_alignment, placing.offset) &&
                              (!placing.has_gaps() || (divides(operand_alignment, placing.run) &&
                                                       divides(operand_alignment, placing.pitch)));
      // Any other operand may be read past its end, or as if it had no gaps.
      if (i > 0 || !slides || !is_aligned) return false;
    }
    for (const Expr& expr : {user.source, user.tail}) {
      for (const Term* term : terms_of(expr)) {
        if (term->op == Op::fetch && is_inner(term->view) && placing.has_gaps()) return false;
      }
    }
    std::vector<View> views = views_read(user);
    views.push_back(user.output);
    return std::ranges::all_of(
        views, [&](const View& view) { return !is_inner(view) || placing.moved(view); });
  }

  PrimitiveGraph& graph_;
  std::vector<bool> follows_inputs_;
  std::vector<std::vector<size_t>> users_;  // By buffer, as it was before anything moved in.
  std::vector<bool> is_dropped_;
  std::vector<bool> holds_others_;
};

}  // namespace

void place_in_concatenations(PrimitiveGraph& graph) { ConcatenationPlacer(graph).run(); }

}  // namespace embercl
