// Reads OpenVINO's IR, versions 10 and 11: an .xml file of layers and a .bin file of constants.
#pragma once

#include "plugin/readers/reader.hpp"
#include "plugin/readers/weight_files.hpp"

namespace embercl::ir {

// Layers that have no translation are all named in one error.
Graph read(const SharedBytes& model, WeightFiles& weights);

}  // namespace embercl::ir
