// The extents and scales that a Resize or Upsample node asks for.
#pragma once

#include <vector>

#include "plugin/ops/resize_taps.hpp"

namespace embercl {

// A ResizedAxis that may be open. The floats are as open_scalar.hpp has them.
struct AxisResizing {
  Extent from;
  Extent to;
  Extent scale;
  Extent crop_start;
  Extent crop_end;

  bool is_cropped() const;
  bool is_scaled() const;

  Extents arguments() const { return {from, to, scale, crop_start, crop_end}; }
  static ResizedAxis at(std::span<const int64_t> arguments);
};

// One for each axis of the node's input.
std::vector<AxisResizing> axis_resizings(const Lowering& op, const ResizeRule& rule);

}  // namespace embercl
