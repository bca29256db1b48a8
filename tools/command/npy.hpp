// NumPy's .npy format, for booleans, integers and floats.
#pragma once

#include <string>

#include "tools/command/array.hpp"

namespace embercl::command {

// Takes formats 1 to 3, in either byte order and either order of elements.
Array parse_npy(std::string contents);

// What comes before the elements in a file of format 1.
std::string npy_header(DataType type, const Shape& shape);

}  // namespace embercl::command
