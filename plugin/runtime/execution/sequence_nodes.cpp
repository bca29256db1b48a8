#include "plugin/runtime/execution/sequence_nodes.hpp"

#include <algorithm>

#include "plugin/ops/axes.hpp"
#include "plugin/ops/expect.hpp"

namespace embercl {
namespace {

// As many tensors as a model may have values.
constexpr int64_t most_pieces = 1 << 22;

bool is_given(const StagedValue& value) { return !std::holds_alternative<std::monostate>(value); }

const Sequence& as_sequence(const StagedValue& value) {
  const auto* sequence = std::get_if<Sequence>(&value);
  expect(sequence != nullptr, "it needs a sequence where it has none");
  return *sequence;
}

Tensor integers_of(const StagedValue& value, StagedMemory& memory) {
  const StagedTensor& given = as_tensor(value);
  const DataType type = given.tensor.type;
  expect(type == DataType::i64 || type == DataType::i32 || type == DataType::boolean,
         "it needs an integer or a condition where it has {}", type_name(type));
  return memory.on_host(given);
}

// Without a position it is the last of `places`.
size_t position_in(const Sequence& sequence, const StagedValue& given, bool may_be_end,
                   StagedMemory& memory) {
  const int64_t length = std::ssize(sequence.tensors());
  const int64_t last = may_be_end ? length : length - 1;
  const int64_t position = is_given(given) ? as_integer(given, memory) : std::max<int64_t>(last, 0);
  if (position < -length || position > last) {
    fail(ErrorKind::invalid_argument, "a sequence of {} tensors has no position {}", length,
         position);
  }
  return position < 0 ? position + length : position;
}

Shape split_extents(int64_t whole, const StagedValue& given, StagedMemory& memory) {
  const Tensor lengths = is_given(given) ? integers_of(given, memory) : Tensor();
  Shape extents;
  if (lengths.shape.empty()) {
    const int64_t each = is_given(given) ? lengths.integer_at(0) : 1;
    expect(each > 0 && whole / each <= most_pieces, "it cannot split {} into pieces of {}", whole,
           each);
    extents.assign(whole / each, each);
    if (whole % each != 0) extents.push_back(whole % each);
    return extents;
  }
  int64_t left = whole;
  for (int64_t i = 0; i < lengths.count() && left >= 0; ++i) {
    extents.push_back(lengths.integer_at(i));
    left = extents.back() < 0 ? -1 : left - extents.back();
  }
  expect(left == 0, "its lengths do not add up to {}", whole);
  return extents;
}

Sequence split_to_sequence(const Node& node, const StagedTensor& whole, const StagedValue& lengths,
                           StagedMemory& memory) {
  const Shape& shape = whole.tensor.shape;
  const int axis = resolve_axis(node.get<int64_t>("axis", 0), int(shape.size()));
  const bool drops_axis = !is_given(lengths) && node.get<int64_t>("keepdims", 1) == 0;
  Sequence sequence;
  for (StagedTensor& piece :
       memory.split(whole, axis, split_extents(shape[axis], lengths, memory))) {
    if (drops_axis) piece.tensor.shape.erase(piece.tensor.shape.begin() + axis);
    sequence = sequence.with(std::move(piece), sequence.tensors().size());
  }
  return sequence;
}

}  // namespace

const StagedTensor& as_tensor(const StagedValue& value) {
  const auto* tensor = std::get_if<StagedTensor>(&value);
  expect(tensor != nullptr, "it needs a tensor where it has none");
  return *tensor;
}

int64_t as_integer(const StagedValue& value, StagedMemory& memory) {
  const Tensor number = integers_of(value, memory);
  expect(number.count() == 1, "it needs one number where it has {}", number.count());
  return number.integer_at(0);
}

StagedValue run_sequence_node(const Node& node, std::span<const StagedValue> inputs,
                              StagedMemory& memory) {
  const StagedValue absent;
  const auto input = [&](size_t i) -> const StagedValue& {
    return i < inputs.size() ? inputs[i] : absent;
  };
  if (node.is("Identity")) return input(0);
  if (node.is("SplitToSequence"))
    return split_to_sequence(node, as_tensor(input(0)), input(1), memory);
  if (node.is("SequenceEmpty") || node.is("SequenceConstruct")) {
    Sequence made;
    for (const StagedValue& value : inputs)
      made = made.with(as_tensor(value), made.tensors().size());
    return made;
  }

  const Sequence& sequence = as_sequence(input(0));
  if (node.is("SequenceLength"))
    return StagedTensor{
        Tensor::from_values(DataType::i64, {}, Shape{std::ssize(sequence.tensors())})};
  if (node.is("SequenceInsert"))
    return sequence.with(as_tensor(input(1)), position_in(sequence, input(2), true, memory));
  if (node.is("SequenceErase"))
    return sequence.without(position_in(sequence, input(1), false, memory));
  if (node.is("SequenceAt"))
    return sequence.tensors()[position_in(sequence, input(1), false, memory)];
  if (sequence.tensors().empty()) fail(ErrorKind::invalid_argument, "its sequence is empty");
  return memory.concatenate(sequence.tensors(), node.get<int64_t>("axis"),
                            node.get<int64_t>("new_axis", 0) != 0);
}

}  // namespace embercl
