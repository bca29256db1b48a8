// The .cl files of this folder, embedded at build time.
#pragma once

#include <string_view>

namespace embercl {

// The text of a file such as "gemm.cl", without its comments.
std::string_view cl_source(std::string_view file);

}  // namespace embercl
