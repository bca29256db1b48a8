#include "plugin/readers/onnx/attribute_reader.hpp"

#include <cstring>

#include "plugin/readers/limits.hpp"
#include "plugin/readers/onnx/records.hpp"
#include "plugin/readers/onnx/wire.hpp"

namespace embercl::onnx {
namespace {

// Field numbers, from onnx.proto.
enum class AttributeField {
  name = 1,
  real,
  integer,
  text,
  tensor,
  graph,
  reals,
  integers,
  texts,
  kind = 20,
  reference,
};

// The field that holds an attribute's value. The `kind` field numbers them from 1, in order.
AttributeField value_field(std::string_view message) {
  auto holder = AttributeField::name;
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<AttributeField>();
    if (tag == AttributeField::kind && field.integer() != 0) {
      const int64_t kind = field.integer();
      return kind > 0 && kind <= 8 ? AttributeField(kind + 1) : AttributeField::name;
    }
    // The oldest files state no kind.
    if (tag >= AttributeField::real && tag <= AttributeField::texts) holder = tag;
  }
  return holder;
}

// Folds every field of the message that has this tag into a value. A default may be left out.
template <class T, class Add>
T collect_fields(std::string_view message, AttributeField tag, const Add& add) {
  T value{};
  for (Fields field(message); field.next();) {
    if (field.tag<AttributeField>() == tag) add(value, field);
  }
  return value;
}

void append_reals(std::vector<float>& values, const Fields& field) {
  const std::string_view run = field.fixed_elements(sizeof(float));
  if (run.empty()) return;
  const size_t start = values.size();
  values.resize(start + run.size() / sizeof(float));
  std::memcpy(&values[start], run.data(), run.size());
}

void append_text(std::vector<std::string>& values, const Fields& field) {
  check_limit(field.bytes(), values.size() + 1, limits::values, "entries in one list");
  values.emplace_back(field.bytes());
}

}  // namespace

AttributeHead parse_attribute_head(std::string_view message) {
  AttributeHead head;
  for (Fields field(message); field.next();) {
    const auto tag = field.tag<AttributeField>();
    if (tag == AttributeField::name) head.name = field.bytes();
    if (tag == AttributeField::reference) head.reference = field.bytes();
    if (tag == AttributeField::graph) head.graph = field.bytes();
  }
  return head;
}

std::optional<Attribute> read_attribute_value(std::string_view message,
                                              const TensorSource& source) {
  const AttributeField tag = value_field(message);
  const auto payload = [&] {
    std::string_view bytes = message.substr(0, 0);
    for (Fields field(message); field.next();) {
      if (field.tag<AttributeField>() == tag) bytes = field.bytes();
    }
    return bytes;
  };
  switch (tag) {
    case AttributeField::real:
      return collect_fields<float>(message, tag,
                                   [](float& value, const Fields& field) { value = field.real(); });
    case AttributeField::integer:
      return collect_fields<int64_t>(
          message, tag, [](int64_t& value, const Fields& field) { value = field.integer(); });
    case AttributeField::text:
      return std::string(payload());
    case AttributeField::tensor:
      return read_tensor(payload(), source).tensor;
    case AttributeField::reals:
      return collect_fields<std::vector<float>>(message, tag, append_reals);
    case AttributeField::integers:
      return collect_fields<std::vector<int64_t>>(
          message, tag, [](auto& values, const Fields& field) { field.append_integers(values); });
    case AttributeField::texts:
      return collect_fields<std::vector<std::string>>(message, tag, append_text);
    default:
      return std::nullopt;
  }
}

std::optional<Tensor> constant_value(const Node& node) {
  if (node.attributes.size() != 1) return std::nullopt;
  const Attribute& value = node.attributes.begin()->second;
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* real = std::get_if<float>(&value)) {
    return Tensor::from_values<float>(DataType::f32, {}, {*real});
  }
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return Tensor::from_values<int64_t>(DataType::i64, {}, {*integer});
  }
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
    return Tensor::from_values(DataType::f32, {std::ssize(*reals)}, *reals);
  }
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
    return Tensor::from_values(DataType::i64, {std::ssize(*integers)}, *integers);
  }
  if (std::holds_alternative<std::string>(value)) return Tensor{DataType::string};
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    return Tensor{DataType::string, {std::ssize(*texts)}};
  }
  return std::nullopt;
}

}  // namespace embercl::onnx
