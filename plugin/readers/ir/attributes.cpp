#include "plugin/readers/ir/attributes.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

template <class Number>
Number parse_number(std::string_view text, std::string_view key) {
  std::string_view digits = trimmed(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    fail(ErrorKind::invalid_model, R"("{}" holds "{}", where {} is needed)", key,
         text.substr(0, 60), std::is_integral_v<Number> ? "an integer" : "a number");
  }
  return number;
}

// No list is longer than two entries for each axis.
std::vector<std::string_view> list_items(std::string_view text, std::string_view key) {
  std::vector<std::string_view> items;
  for (text = trimmed(text, " \t\r\n[]"); !text.empty();) {
    if (items.size() == 2 * limits::rank) {
      fail(ErrorKind::unsupported, "\"{}\" is past the limit of {} dimensions", key, limits::rank);
    }
    items.push_back(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(items.back().size() + 1, text.size()));
  }
  return items;
}

struct TypeName {
  std::string_view element_type;
  std::string_view precision;
  DataType type;
};

constexpr std::array<TypeName, 15> type_names{{
    {"f32", "fp32", DataType::f32},
    {"f16", "fp16", DataType::f16},
    {"f64", "fp64", DataType::f64},
    {"bf16", "bf16", DataType::bf16},
    {"boolean", "bool", DataType::boolean},
    {"i4", "i4", DataType::i4},
    {"u4", "u4", DataType::u4},
    {"i8", "i8", DataType::i8},
    {"i16", "i16", DataType::i16},
    {"i32", "i32", DataType::i32},
    {"i64", "i64", DataType::i64},
    {"u8", "u8", DataType::u8},
    {"u16", "u16", DataType::u16},
    {"u32", "u32", DataType::u32},
    {"u64", "u64", DataType::u64},
}};

}  // namespace

int64_t parse_integer(std::string_view text, std::string_view key) {
  return parse_number<int64_t>(text, key);
}

int64_t parse_extent(std::string_view text) {
  text = trimmed(text);
  if (text == "?") return -1;
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return std::max<int64_t>(parse_integer(text, "shape"), -1);
  const auto bound = [](std::string_view side) {
    return side.empty() ? -1 : std::max<int64_t>(parse_integer(side, "shape"), -1);
  };
  const int64_t least = bound(text.substr(0, dots));
  return least == bound(text.substr(dots + 2)) ? least : -1;
}

DataType parse_type(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  for (const auto& [element_type, precision, type] : type_names) {
    if (word == element_type || word == precision) return type;
  }
  return DataType::undefined;
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  std::string name;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (text.substr(i).starts_with("\\,")) {
      name += text[++i];
    } else if (i < text.size() && text[i] != ',') {
      name += text[i];
    } else {
      if (!trimmed(name).empty()) names.emplace_back(trimmed(name));
      name.clear();
    }
    check_count(names.size(), limits::values, "names");
  }
  return names;
}

const std::string& Attributes::text(std::string_view key) const {
  const auto found = texts_.find(key);
  if (found == texts_.end()) fail(ErrorKind::invalid_model, "the attribute \"{}\" is missing", key);
  return found->second;
}

std::string Attributes::word(std::string_view key, std::optional<std::string_view> fallback) const {
  return fallback && !has(key) ? std::string(*fallback) : lower_case(trimmed(text(key)));
}

bool Attributes::flag(std::string_view key, std::optional<bool> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const std::string value = word(key);
  if (value != "true" && value != "1" && value != "false" && value != "0") {
    fail(ErrorKind::invalid_model, R"("{}" holds "{}", where true or false is needed)", key, value);
  }
  return value == "true" || value == "1";
}

int64_t Attributes::integer(std::string_view key, std::optional<int64_t> fallback) const {
  return fallback && !has(key) ? *fallback : parse_integer(text(key), key);
}

double Attributes::real(std::string_view key, std::optional<double> fallback) const {
  return fallback && !has(key) ? *fallback : parse_number<double>(text(key), key);
}

std::vector<int64_t> Attributes::integers(std::string_view key) const {
  std::vector<int64_t> values;
  if (!has(key)) return values;
  for (const std::string_view item : list_items(text(key), key)) {
    values.push_back(parse_integer(item, key));
  }
  return values;
}

std::optional<Shape> Attributes::shape(std::string_view key) const {
  const std::vector<std::string_view> items = list_items(text(key), key);
  if (items.size() == 1 && items[0] == "...") return std::nullopt;
  Shape extents;
  for (const std::string_view item : items) extents.push_back(parse_extent(item));
  return extents;
}

DataType Attributes::type(std::string_view key, std::optional<DataType> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const DataType type = parse_type(text(key));
  if (type == DataType::undefined) {
    fail(ErrorKind::unsupported, "the type {} is not supported", word(key));
  }
  return type;
}

}  // namespace embercl::ir
