// Reads the ONNX format.
#pragma once

#include "plugin/readers/reader.hpp"
#include "plugin/readers/weight_files.hpp"

namespace embercl::onnx {

// Errors give the offset in the model, where there is one, but not the file's name.
Graph read(const SharedBytes& model, WeightFiles& weights);

}  // namespace embercl::onnx
