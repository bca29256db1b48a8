// Turns a model file into a graph. The format is told from the contents.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "plugin/graph/graph.hpp"

namespace embercl {

// Bytes that the constants of a graph may point into.
struct SharedBytes {
  std::span<const std::byte> bytes;
  // Keeps `bytes` alive. When it is null, the caller does so for as long as the constants live.
  std::shared_ptr<const void> owner;
};

// The file and its external data are mapped, and stay so while a constant of the graph lives.
// A leading "~/" stands for the home directory.
Graph read_model(const std::string& path);

// Copies no weights. `weights` is an IR's .bin, or the one file that ONNX external data refers to
// under whatever name, and is empty when there is none. It opens no file.
Graph read_model_from_memory(const SharedBytes& model, const SharedBytes& weights = {});

}  // namespace embercl
