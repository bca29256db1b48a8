// Recognizes what people give in place of a model, so that the error can say what it is.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace embercl {

// Whether it begins as XML does, in UTF-8 or UTF-16. No ONNX file can.
bool is_xml(std::string_view contents);

// Words to follow "it is", for what a failed download leaves: nothing, a pointer or a web page.
std::optional<std::string> describe_failed_download(std::string_view contents);

// Likewise, and also for archives, plain text and the model formats that have no reader.
std::optional<std::string> describe_foreign_file(std::string_view contents);

}  // namespace embercl
