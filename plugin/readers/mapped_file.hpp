// Read-only files in memory.
#pragma once

#include <string>
#include <string_view>

#include "plugin/readers/reader.hpp"

namespace embercl {

// Maps a regular file. Pages are read when they are first touched.
SharedBytes map_file(const std::string& path);

inline std::string_view as_text(const SharedBytes& file) {
  return {reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()};
}

}  // namespace embercl
