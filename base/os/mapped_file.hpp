// Read-only files in memory.
#pragma once

#include <string>

#include "base/shared_bytes.hpp"

namespace embercl {

// Maps a regular file. Pages are read when they are first touched. An error names the file.
SharedBytes map_file(const std::string& path);

}  // namespace embercl
