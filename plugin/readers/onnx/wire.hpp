// Protocol buffer fields, read in place. Views point into the model, so each one knows its offset.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace embercl::onnx {

// An error about one place in the model.
class PlacedError : public Error {
 public:
  PlacedError(ErrorKind kind, const std::string& message, const char* place)
      : Error(kind, message), place_(place) {}
  const char* place() const { return place_; }

 private:
  const char* place_;
};

// A field that is longer than what is left of its message.
class Overrun : public PlacedError {
 public:
  explicit Overrun(const char* place)
      : PlacedError(ErrorKind::invalid_model, "it is damaged: a field runs past its message",
                    place) {}
};

template <class... Args>
[[noreturn]] void fail_at(std::string_view place, ErrorKind kind,
                          fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  throw PlacedError(kind, sprint(pattern, arguments...), place.data());
}

// Steps through one message. Unlike protozero's, its accessors check the field's wire type.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next();
  template <class Enum>
  Enum tag() const {
    return Enum(tag_);
  }

  int64_t integer() const;
  float real() const;
  std::string_view bytes() const;  // Also a string or a nested message.

  // These take one element of a repeated field, or a packed run of them.
  void append_integers(std::vector<int64_t>& values) const;
  std::string_view fixed_elements(size_t element_size) const;

 private:
  void read_value();
  void expect(protozero::pbf_wire_type type) const;
  std::string_view unread() const { return {reader_.data().data(), reader_.data().size()}; }

  protozero::pbf_reader reader_;
  std::string_view place_;
  uint32_t tag_ = 0;
  protozero::pbf_wire_type type_ = protozero::pbf_wire_type::unknown;
  int64_t integer_ = 0;
  std::string_view payload_;
};

}  // namespace embercl::onnx
