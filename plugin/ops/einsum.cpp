// Einsum, as matrix products of one pair of operands after another. Every operand becomes a view
// with an axis for each label of the equation, of extent 1 where it lacks the label.
#include <algorithm>

#include "plugin/ops/matmul.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"

namespace embercl {
namespace {

constexpr std::string_view ellipsis = "...";

// One character for each axis. Those under an ellipsis are numbered from 1 at its end.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

std::string spell_out(std::string term, size_t hidden_rank) {
  std::string hidden;
  for (size_t i = hidden_rank; i > 0; --i) hidden += char(i);
  const size_t start = term.find(ellipsis);
  if (start != std::string::npos) term.erase(start, ellipsis.size());
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  expect(std::ranges::all_of(term, is_letter), "the equation has the term \"{}\"", term);
  return start == std::string::npos ? term : term.insert(start, hidden);
}

// Without an arrow, the output has the ellipsis and then the labels that occur once, sorted.
std::string implied_output(std::string inputs) {
  std::ranges::sort(inputs);
  std::string output(ellipsis);
  for (const char label : inputs) {
    if (label != ',' && std::ranges::count(inputs, label) == 1) output += label;
  }
  return output;
}

Equation parse_equation(const Lowering& op) {
  std::string text = op.node.get<std::string>("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  expect(std::ranges::count(inputs, ',') + 1 == std::ssize(op.node.inputs),
         "the equation \"{}\" does not have {} inputs", text, op.node.inputs.size());
  Equation equation;
  size_t hidden_rank = 0;
  for (size_t i = 0, start = 0; i < op.node.inputs.size(); ++i) {
    const std::string term = inputs.substr(start, inputs.find(',', start) - start);
    start += term.size() + 1;
    const size_t rank = op.input(i).shape.size();
    const size_t hidden = rank - std::min(rank, spell_out(term, 0).size());
    hidden_rank = std::max(hidden_rank, hidden);
    equation.inputs.push_back(spell_out(term, hidden));
    expect(equation.inputs.back().size() == rank, "\"{}\" does not suit an input of shape {}", term,
           shape_text(op.input(i).shape));
  }
  equation.output = spell_out(
      arrow == std::string::npos ? implied_output(inputs) : text.substr(arrow + 2), hidden_rank);
  return equation;
}

// A label that occurs twice takes a diagonal.
View over_labels(const View& view, std::string_view term, std::string_view labels) {
  View spread{view.buffer, view.type, Extents(labels.size(), 1), Extents(labels.size(), 0),
              view.offset};
  for (size_t i = 0; i < term.size(); ++i) {
    const size_t axis = labels.find(term[i]);
    expect(view.shape[i] == view.shape[term.find(term[i])], "a diagonal of {} is not square",
           shape_text(view.shape));
    spread.shape[axis] = view.shape[i];
    spread.strides[axis] += view.strides[i];
  }
  return spread;
}

// Whether an operand of this extent along a label is constant there, beside one of the other. Two
// open extents that are both 1 count as equal.
bool is_absent(Extent extent, Extent other) {
  return same(extent, 1) || (!same(other, 1) && extent != other && extent == 1);
}

// Sums over each axis that is not `needed` and along which `other` does not vary.
View sum_unshared(Builder& builder, const View& view, const Extents& other,
                  const std::vector<bool>& needed) {
  Axes axes;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (!needed[axis] && is_absent(other[axis], view.shape[axis]) && !same(view.shape[axis], 1))
      axes.push_back(axis);
  }
  if (axes.empty()) return view;
  return builder.row_major(reduce_axes(builder, Reduce::Kind::sum, load(view), view.shape, axes),
                           view.type);
}

Axes joined(std::initializer_list<Axes> lists) {
  Axes all;
  for (const Axes& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

View contract(Builder& builder, View left, View right, const std::vector<bool>& needed) {
  Extents shape = broadcast_shapes(left.shape, right.shape);
  left = sum_unshared(builder, left, right.shape, needed);
  right = sum_unshared(builder, right, left.shape, needed);
  Axes batch;
  Axes rows;
  Axes columns;
  Axes inner;
  for (int axis = 0; axis < left.rank(); ++axis) {
    Axes& shared = needed[axis] ? batch : inner;
    (is_absent(right.shape[axis], left.shape[axis])   ? rows
     : is_absent(left.shape[axis], right.shape[axis]) ? columns
                                                      : shared)
        .push_back(axis);
    if (!needed[axis]) shape[axis] = 1;
  }
  if (inner.empty()) return builder.map(load(left) * load(right));

  const auto as_matrices = [&](const View& view, const Axes& down, const Axes& across,
                               const Axes& absent) {
    const View ordered = permute(view, joined({batch, down, across, absent}));
    const std::span<const Extent> extents = ordered.shape;
    Extents merged(extents.begin(), extents.begin() + std::ssize(batch));
    merged.push_back(element_count(extents.subspan(batch.size(), down.size())));
    merged.push_back(element_count(extents.subspan(batch.size() + down.size())));
    return builder.reshape(ordered, merged);
  };
  const View product = multiply_matrices(builder, as_matrices(left, rows, inner, columns),
                                         as_matrices(right, inner, columns, rows));
  const Axes order = joined({batch, rows, columns, inner});
  Extents ordered;
  for (const int axis : order) ordered.push_back(shape[axis]);
  return permute(builder.reshape(product, ordered), inverse(order));
}

void lower_einsum(Lowering& op) {
  const Equation equation = parse_equation(op);
  const std::string given = join(equation.inputs, "");
  std::string labels = equation.output;
  for (const char label : labels) {
    expect(std::ranges::count(labels, label) == 1 && given.find(label) != std::string::npos,
           "the output's label '{}' is repeated, or in no input", label);
  }
  for (const char label : given) {
    if (labels.find(label) == std::string::npos) labels += label;
  }
  const auto needed_after = [&](size_t input) {
    const std::string later =
        equation.output + join(std::span(equation.inputs).subspan(input + 1), "");
    std::vector<bool> needed;
    for (const char label : labels) needed.push_back(later.find(label) != std::string::npos);
    return needed;
  };
  const auto operand = [&](size_t i) {
    return over_labels(op.input(i), equation.inputs[i], labels);
  };
  View total = sum_unshared(op.builder, operand(0), Extents(labels.size(), 1), needed_after(0));
  for (size_t i = 1; i < equation.inputs.size(); ++i)
    total = contract(op.builder, total, operand(i), needed_after(i));
  op.set_output(0, op.builder.reshape(total, {total.shape.begin(),
                                              total.shape.begin() + std::ssize(equation.output)}));
}

}  // namespace

void add_einsum_operators(OperatorTable& table) {
  table["Einsum"] = {.lower = lower_einsum, .attributes = "equation"};
}

}  // namespace embercl
