#include "plugin/readers/file_kind.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace embercl {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* description;
};

constexpr std::array<Signature, 8> signatures{{
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint. Unpack it, or export it to ONNX"},
    {0, "\x1f\x8b", "a gzip archive. Unpack it first"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "GGUF", "a GGUF file. Export the model to ONNX"},
    {0, "\x89HDF", "an HDF5 file. Export the model to ONNX"},
    {4, "TFL3", "a TensorFlow Lite model. Convert it to ONNX"},
    {4, "ORTM", "in ONNX Runtime's own format. Use the ONNX file that it was made from"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, which holds only weights. Export the model to ONNX"},
}};

// The first characters, in lower case, after any byte-order mark and white space.
std::string opening_text(std::string_view contents) {
  std::string_view start = contents.substr(0, 1024);
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  return lower_case(trimmed(start));
}

bool is_plain_text(std::string_view contents) {
  return std::ranges::all_of(contents.substr(0, 256), [](unsigned char c) {
    return c >= ' ' || c == '\n' || c == '\r' || c == '\t';
  });
}

}  // namespace

bool is_xml(std::string_view contents) {
  if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff")) {
    return contents.substr(0, 1024).find('<') != std::string_view::npos;
  }
  return is_plain_text(contents) && opening_text(contents).starts_with('<');
}

std::optional<std::string> describe_failed_download(std::string_view contents) {
  if (contents.empty()) return "empty. Download or export it again";
  const std::string text = opening_text(contents);
  if (text.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer, not the file that it points to. Run `git lfs pull`";
  }
  if (text.starts_with('<') &&
      (text.starts_with("<!doctype html") || text.find("<html") != std::string::npos)) {
    return "an HTML page. Download the file itself, not the page that shows it";
  }
  return std::nullopt;
}

std::optional<std::string> describe_foreign_file(std::string_view contents) {
  if (auto description = describe_failed_download(contents)) return description;
  for (const auto& [offset, bytes, description] : signatures) {
    if (contents.size() > offset && contents.substr(offset).starts_with(bytes)) return description;
  }
  if (!is_plain_text(contents) || is_xml(contents)) return std::nullopt;
  const size_t excerpt = std::min<size_t>(contents.find_first_of("\r\n"), 60);
  return sprint("text, not a model. It begins \"{}\"", contents.substr(0, excerpt));
}

}  // namespace embercl
