// The newest versions of the format and of its operator sets whose meanings are known. A later one
// may give an operator another meaning under the same name.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace embercl::onnx {

inline constexpr int64_t newest_ir_version = 14;

// Nothing for a domain of the model's own.
constexpr std::optional<int> newest_opset(std::string_view domain) {
  if (domain.empty()) return 28;
  if (domain == "ai.onnx.ml") return 5;
  if (domain == "com.microsoft") return 1;
  return std::nullopt;
}

}  // namespace embercl::onnx
