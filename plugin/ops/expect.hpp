// Checks what ONNX demands of a node.
#pragma once

#include "base/error.hpp"

namespace embercl {

template <class... Args>
void expect(bool condition, fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  if (!condition) throw Error(ErrorKind::invalid_model, sprint(pattern, arguments...));
}

}  // namespace embercl
