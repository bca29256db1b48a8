// Bytes that several objects may point into, such as the constants of a graph.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace embercl {

struct SharedBytes {
  std::span<const std::byte> bytes;
  // Keeps `bytes` alive. When it is null, the caller does so for as long as anything points there.
  std::shared_ptr<const void> owner;
};

inline std::string_view as_text(const SharedBytes& shared) {
  return {reinterpret_cast<const char*>(shared.bytes.data()), shared.bytes.size()};
}

}  // namespace embercl
