// Which elements along one axis make up each element of a resized tensor.
#pragma once

#include <string>
#include <vector>

#include "plugin/ops/lowering.hpp"

namespace embercl {

// The attributes of a Resize or Upsample node.
struct ResizeRule {
  explicit ResizeRule(const Lowering& op);

  bool crops() const { return transformation == "tf_crop_and_resize"; }
  bool takes_nearest() const { return mode == "nearest"; }
  int64_t taps_at(float scale) const;  // For each output position.

  std::string transformation;
  std::string mode;
  std::string nearest_mode;  // Empty where the scale decides.
  bool antialias;
  bool excludes_outside;
  float cubic_slope;
};

struct ResizedAxis {
  int64_t from = 0;  // The extents before and after.
  int64_t to = 0;
  float scale = 1;
  float crop_start = 0;
  float crop_end = 1;
};

struct Taps {
  std::vector<int32_t> indices;  // [taps, positions], all inside the axis.
  std::vector<float> weights;    // The same. Empty where the nearest element is taken.
  std::vector<uint8_t> inside;   // [positions]: whether each lies between the ends of the axis.
};

// Neither extent is 0.
Taps resize_taps(const ResizeRule& rule, const ResizedAxis& axis);

}  // namespace embercl
