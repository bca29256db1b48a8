#include "plugin/compiler/coded_matrix.hpp"

#include <algorithm>

namespace embercl {
namespace {

bool is_code(const Tensor* tensor) {
  return tensor != nullptr && tensor->count() > 0 &&
         (held_type(tensor->type) == DataType::i8 || held_type(tensor->type) == DataType::u8);
}

DataType cast_type(const Node& cast) { return held_type(DataType(cast.get<int64_t>("to"))); }

// The shape of numbers that broadcast to `whole`, in its rank. Empty if they do not.
Shape in_rank_of(Shape shape, const Shape& whole) {
  if (shape.size() > whole.size()) return {};
  shape.insert(shape.begin(), whole.size() - shape.size(), 1);
  const auto suits = [](int64_t given, int64_t extent) { return given == 1 || given == extent; };
  return std::ranges::equal(shape, whole, suits) ? shape : Shape{};
}

}  // namespace

// The shapes of the scales and zero points have the rank of the codes.
struct CodedMatrixFinder::Formula {
  CodedMatrix matrix;  // With its values and types.
  Shape scales;
  Shape zeros;
  Shape block;  // Empty where the two only broadcast.
};

void CodedMatrixFinder::note_producers(const Body& body) {
  for (const Node& node : body.nodes) {
    producers_.emplace(node.outputs[0], &node);
    for (const Body* inner : nested_bodies(node)) note_producers(*inner);
  }
}

const Node* CodedMatrixFinder::producer(ValueId value, std::string_view op) const {
  const auto found = producers_.find(value);
  return found != producers_.end() && found->second->op == op ? found->second : nullptr;
}

const Tensor* CodedMatrixFinder::stored(ValueId value) const {
  if (value == no_value || !graph_.values[value].constant) return nullptr;
  return &*graph_.values[value].constant;
}

ValueId CodedMatrixFinder::original(ValueId value) const {
  while (const Node* copy = producer(value, "Identity")) value = copy->input(0);
  return value;
}

ValueId CodedMatrixFinder::before_widening(ValueId value) const {
  value = original(value);
  const Node* cast = producer(value, "Cast");
  const Tensor* source = cast == nullptr ? nullptr : stored(original(cast->input(0)));
  if (source == nullptr) return value;
  const auto to = DataType(cast->get<int64_t>("to"));
  const bool widens = (is_code(source) && type_size(to) > 1 && !is_unsigned(to)) ||
                      (is_float(held_type(source->type)) && to == DataType::f32);
  return widens ? original(cast->input(0)) : value;
}

bool CodedMatrixFinder::lists_normal_floats(const Node& gather) const {
  const Tensor* levels = stored(gather.input(0));
  const Tensor* codes = stored(before_widening(gather.input(1)));
  return levels != nullptr && levels->type == DataType::f32 && levels->shape.size() == 1 &&
         std::ranges::equal(levels->bytes(), std::as_bytes(std::span(normal_floats))) &&
         codes != nullptr && codes->type == DataType::u4;
}

std::optional<CodedMatrixFinder::Formula> CodedMatrixFinder::dequantized(const Node& node) const {
  Formula formula{{.codes = original(node.input(0)),
                   .scales = {original(node.input(1))},
                   .zeros = {original(node.input(2))}}};
  const Tensor* codes = stored(formula.matrix.codes);
  const Tensor* scales = stored(formula.matrix.scales.value);
  const Tensor* zeros = stored(formula.matrix.zeros.value);
  if (!is_code(codes) || scales == nullptr) return std::nullopt;
  if (node.input(2) != no_value &&
      (zeros == nullptr || zeros->type != codes->type || zeros->count() != scales->count())) {
    return std::nullopt;
  }
  const auto type = DataType(node.get<int64_t>("output_dtype", 0));
  formula.matrix.type = held_type(type == DataType::undefined ? scales->type : type);
  const auto rank = std::ssize(codes->shape);
  formula.scales.assign(rank, 1);
  if (scales->count() != 1) {
    int64_t axis = node.get<int64_t>("axis", 1);
    if (axis < -rank || axis >= rank) return std::nullopt;
    if (axis < 0) axis += rank;
    const auto block = node.get<int64_t>("block_size", 0);
    if (block > 0) {
      formula.scales = codes->shape;
      formula.block.assign(rank, 1);
      formula.block[axis] = std::min(block, codes->shape[axis]);
    }
    formula.scales[axis] = ceil_div(codes->shape[axis], block > 0 ? formula.block[axis] : 1);
    if (scales->shape != (block > 0 ? formula.scales : Shape{codes->shape[axis]}))
      return std::nullopt;
  }
  formula.zeros = formula.scales;
  return formula;
}

std::optional<CodedMatrixFinder::Formula> CodedMatrixFinder::written_out(const Node& product,
                                                                         size_t scale_index) const {
  Formula formula{{.scales = {before_widening(product.input(scale_index))}}};
  CodedMatrix& matrix = formula.matrix;
  ValueId floats = original(product.input(1 - scale_index));
  const Node* difference = producer(floats, "Sub");
  if (difference != nullptr) {
    floats = original(difference->input(0));
    matrix.zeros.value = before_widening(difference->input(1));
  }
  const Node* cast = producer(floats, "Cast");
  if (cast == nullptr) return std::nullopt;
  matrix.type = cast_type(*cast);
  const Node* lookup = producer(original(cast->input(0)), "Gather");
  matrix.is_nf4 = lookup != nullptr && difference == nullptr && lists_normal_floats(*lookup);
  matrix.codes = before_widening(matrix.is_nf4 ? lookup->input(1) : floats);

  const Tensor* codes = stored(matrix.codes);
  const Tensor* scales = stored(matrix.scales.value);
  const Tensor* zeros = difference == nullptr ? scales : stored(matrix.zeros.value);
  if (!is_code(codes) || scales == nullptr || zeros == nullptr) return std::nullopt;
  formula.scales = in_rank_of(scales->shape, codes->shape);
  formula.zeros = in_rank_of(zeros->shape, codes->shape);
  return formula;
}

// Codes of three axes have their blocks along the last or the middle one, which `reshape` joins
// with the axis before it.
std::optional<CodedMatrix> CodedMatrixFinder::as_matrix(const Formula& formula,
                                                        const Node* reshape) const {
  CodedMatrix matrix = formula.matrix;
  const Shape& whole = stored(matrix.codes)->shape;
  if (whole.size() != (reshape == nullptr ? 2 : 3) || formula.scales.empty() ||
      formula.zeros.empty()) {
    return std::nullopt;
  }
  std::array<size_t, 2> axes{0, 1};  // Those of the codes along which the blocks are counted.
  matrix.shape = {whole[0], whole[1]};
  if (reshape != nullptr) {
    const Tensor* target = stored(before_widening(reshape->input(1)));
    if (target == nullptr || target->shape != Shape{2} || !formula.block.empty())
      return std::nullopt;
    const auto becomes = [&](int64_t rows, int64_t columns) {
      matrix.shape = {rows, columns};
      const Shape given{target->integer_at(0), target->integer_at(1)};
      return given == Shape{rows, columns} || given == Shape{-1, columns} ||
             given == Shape{rows, -1};
    };
    const auto lies_within = [&](size_t axis) {
      return formula.scales[axis] == 1 && formula.zeros[axis] == 1;
    };
    if (lies_within(1) && becomes(whole[0] * whole[1], whole[2])) {
      axes[1] = 2;
    } else if (!lies_within(2) || !becomes(whole[0], whole[1] * whole[2])) {
      return std::nullopt;
    }
  }
  for (size_t i = 0; i < 2; ++i) {
    matrix.scales.grid[i] = formula.scales[axes[i]];
    matrix.zeros.grid[i] = formula.zeros[axes[i]];
    const int64_t blocks = std::max(matrix.scales.grid[i], matrix.zeros.grid[i]);
    matrix.block[i] = formula.block.empty() ? matrix.shape[i] / blocks : formula.block[i];
  }
  return matrix;
}

std::optional<CodedMatrix> CodedMatrixFinder::find(ValueId value) const {
  const Shape swapped{1, 0};
  bool is_transposed = false;
  const Node* reshape = nullptr;
  std::vector<DataType> types;  // From the last back.
  while (true) {
    value = original(value);
    const Node* step = nullptr;
    if (step = producer(value, "Cast"); step != nullptr) {
      types.push_back(cast_type(*step));
    } else if (step = producer(value, "Transpose"); step != nullptr) {
      if (reshape != nullptr || step->get<Shape>("perm", swapped) != swapped) return std::nullopt;
      is_transposed = !is_transposed;
    } else if (step = producer(value, "Reshape"); step != nullptr && reshape == nullptr) {
      reshape = step;
    } else {
      break;
    }
    value = step->input(0);
  }

  std::optional<Formula> formula;
  if (const Node* node = producer(value, "DequantizeLinear")) formula = dequantized(*node);
  if (const Node* node = producer(value, "Mul")) {
    formula = written_out(*node, 1);
    if (!formula) formula = written_out(*node, 0);
  }
  if (!formula) return std::nullopt;
  types.push_back(formula->matrix.type);
  // Scales are small, and would lose more as halves than the weights do.
  const DataType scale_type = held_type(stored(formula->matrix.scales.value)->type);
  const auto keeps_scales = [&](DataType type) {
    return is_float(scale_type) && (type == DataType::f32 || type == scale_type);
  };
  if (!std::ranges::all_of(types, keeps_scales)) return std::nullopt;
  formula->matrix.type = types.front();
  formula->matrix.is_transposed = is_transposed;
  return as_matrix(*formula, reshape);
}

}  // namespace embercl
