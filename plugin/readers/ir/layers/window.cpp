#include "plugin/readers/ir/layers/window.hpp"

namespace embercl::ir {

std::string padding_mode(const Translation& layer) {
  return layer.choose("auto_pad", "explicit",
                      {{"explicit", "NOTSET"},
                       {"notset", "NOTSET"},
                       {"", "NOTSET"},
                       {"valid", "VALID"},
                       {"same_upper", "SAME_UPPER"},
                       {"same_lower", "SAME_LOWER"}});
}

Shape per_stride(const Translation& layer, std::string_view key, int64_t fallback) {
  const size_t rank = layer.data.integers("strides").size();
  if (rank == 0) fail(ErrorKind::invalid_model, "the attribute \"strides\" is missing");
  Shape values = layer.data.integers(key);
  if (values.empty()) values.assign(rank, fallback);
  if (values.size() != rank) {
    fail(ErrorKind::invalid_model, "\"{}\" has {} values, but needs {}", key, values.size(), rank);
  }
  return values;
}

Shape begins_then_ends(const Translation& layer) {
  Shape pads = per_stride(layer, "pads_begin", 0);
  for (const int64_t end : per_stride(layer, "pads_end", 0)) pads.push_back(end);
  return pads;
}

NodeAttributes window_steps(const Translation& layer) {
  return {{"strides", per_stride(layer, "strides", 1)},
          {"dilations", per_stride(layer, "dilations", 1)}};
}

NodeAttributes padded_window(const Translation& layer) {
  NodeAttributes attributes = window_steps(layer);
  if (const std::string mode = padding_mode(layer); mode != "NOTSET") {
    attributes["auto_pad"] = mode;
  } else {
    attributes["pads"] = begins_then_ends(layer);
  }
  return attributes;
}

}  // namespace embercl::ir
