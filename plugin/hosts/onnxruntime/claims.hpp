// Which of ONNX Runtime's nodes the plugin takes.
#pragma once

#include <string>
#include <vector>

#include "plugin/hosts/onnxruntime/api.hpp"

namespace embercl::ort {

struct Claims {
  std::vector<std::vector<const OrtNode*>> groups;
  std::string warning;  // About the nodes that are left. Empty when there are none.
};

Claims claim_supported(Api api, const OrtGraph* graph);

// Takes a node whether or not it can run, only so that the host goes on to compile.
Claims claim_any(Api api, const OrtGraph* graph);

}  // namespace embercl::ort
