#include "plugin/readers/reader.hpp"

#include <cstdlib>

#include "plugin/readers/file_kind.hpp"
#include "plugin/readers/ir/ir_reader.hpp"
#include "plugin/readers/mapped_file.hpp"
#include "plugin/readers/onnx/onnx_reader.hpp"
#include "plugin/readers/weight_files.hpp"

namespace embercl {
namespace {

std::string with_home_directory(const std::string& path) {
  const char* home = std::getenv("HOME");
  return path.starts_with("~/") && home != nullptr ? home + path.substr(1) : path;
}

Graph read_any_format(std::string_view label, const SharedBytes& model, WeightFiles weights) {
  try {
    if (const auto description = describe_foreign_file(as_text(model))) {
      fail(ErrorKind::invalid_model, "it is {}", *description);
    }
    return is_xml(as_text(model)) ? ir::read(model, weights) : onnx::read(model, weights);
  } catch (const Error& error) {
    fail(error.kind(), "cannot load {}: {}", label, error.what());
  }
}

}  // namespace

Graph read_model(const std::string& path) {
  const std::string file = with_home_directory(path);
  return read_any_format(sprint("\"{}\"", file), map_file(file), WeightFiles::beside(file));
}

Graph read_model_from_memory(const SharedBytes& model, const SharedBytes& weights) {
  return read_any_format("the model in memory", model, WeightFiles::in_memory(weights));
}

}  // namespace embercl
