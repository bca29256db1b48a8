// Which elements along one axis make up each element of a resized tensor.
#pragma once

#include <vector>

#include "plugin/ops/lowering.hpp"

namespace embercl {

struct ResizedAxis {
  int64_t from = 0;  // The extents before and after.
  int64_t to = 0;
  float scale = 1;
  float crop_start = 0;
  float crop_end = 1;
};

struct Taps {
  int64_t count = 1;             // For each output position.
  std::vector<int32_t> indices;  // [count, positions], all inside the axis.
  std::vector<float> weights;    // The same. Empty where the nearest element is taken.
  std::vector<uint8_t> inside;   // [positions]. Empty unless some are cropped from past the ends.
};

// By the attributes of a Resize or Upsample node. Neither extent is 0.
Taps resize_taps(const Lowering& op, const ResizedAxis& axis);

}  // namespace embercl
