// The text of IR attributes as numbers, lists and types. White space around an item is ignored.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/data_type.hpp"
#include "base/shape.hpp"

namespace embercl::ir {

int64_t parse_integer(std::string_view text, std::string_view key);
// Gives -1 for "?", "-1" and bounds such as "1..8".
int64_t parse_extent(std::string_view text);
// Takes both spellings, "f32" and "FP32". Undefined for a type that a graph has no name for.
DataType parse_type(std::string_view text);
// A comma that belongs to a name has a backslash before it.
std::vector<std::string> parse_names(std::string_view text);

// Each getter throws, naming the key, when its text is bad, or is missing and has no fallback.
class Attributes {
 public:
  void set(std::string key, std::string text) { texts_[std::move(key)] = std::move(text); }
  bool has(std::string_view key) const { return texts_.contains(key); }

  const std::string& text(std::string_view key) const;
  // In lower case, for a choice among words.
  std::string word(std::string_view key, std::optional<std::string_view> fallback = {}) const;
  bool flag(std::string_view key, std::optional<bool> fallback = {}) const;
  int64_t integer(std::string_view key, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view key, std::optional<double> fallback = {}) const;
  // Empty when the key is missing.
  std::vector<int64_t> integers(std::string_view key) const;
  // Nothing where the rank is open.
  std::optional<Shape> shape(std::string_view key) const;
  DataType type(std::string_view key, std::optional<DataType> fallback = {}) const;

 private:
  std::map<std::string, std::string, std::less<>> texts_;
};

}  // namespace embercl::ir
