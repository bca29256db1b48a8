// The attributes that convolutions and pooling layers share.
#pragma once

#include <string>
#include <string_view>

#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {

// The layer's auto_pad, as ONNX spells it.
std::string padding_mode(const Translation& layer);
// With one item for each stride. Files leave out or leave empty what has its default.
Shape per_stride(const Translation& layer, std::string_view key, int64_t fallback);
// The pads as the file gives them, whatever auto_pad says.
Shape begins_then_ends(const Translation& layer);
// Strides and dilations, and those with the padding.
NodeAttributes window_steps(const Translation& layer);
NodeAttributes padded_window(const Translation& layer);

}  // namespace embercl::ir
