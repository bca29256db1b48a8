#include "plugin/readers/onnx/wire.hpp"

#include <bit>
#include <cstring>

namespace embercl::onnx {

static_assert(std::endian::native == std::endian::little, "weights are used as they are stored");

using protozero::pbf_wire_type;

bool Fields::next() {
  place_ = unread();
  try {
    if (!reader_.next()) return false;
    tag_ = reader_.tag();
    type_ = reader_.wire_type();
    read_value();
    return true;
  } catch (const protozero::end_of_buffer_exception&) {
    throw Overrun(place_.data());
  } catch (const protozero::exception&) {
    fail_at(place_, ErrorKind::invalid_model, "it is damaged, or not ONNX: a field is not valid");
  }
}

void Fields::read_value() {
  if (type_ == pbf_wire_type::varint) {
    integer_ = reader_.get_int64();
  } else if (type_ == pbf_wire_type::length_delimited) {
    const protozero::data_view view = reader_.get_view();
    payload_ = {view.data(), view.size()};
  } else {
    payload_ = unread().substr(0, type_ == pbf_wire_type::fixed32 ? 4 : 8);
    reader_.skip();
  }
}

void Fields::expect(pbf_wire_type type) const {
  if (type_ != type) {
    fail_at(place_, ErrorKind::invalid_model,
            "it is damaged, or not ONNX: field {} has the wrong type", tag_);
  }
}

int64_t Fields::integer() const {
  expect(pbf_wire_type::varint);
  return integer_;
}

float Fields::real() const {
  expect(pbf_wire_type::fixed32);
  float value = 0;
  std::memcpy(&value, payload_.data(), sizeof value);
  return value;
}

std::string_view Fields::bytes() const {
  expect(pbf_wire_type::length_delimited);
  return payload_;
}

void Fields::append_integers(std::vector<int64_t>& values) const {
  if (type_ != pbf_wire_type::length_delimited) {
    values.push_back(integer());
    return;
  }
  const char* end = payload_.data() + payload_.size();
  try {
    for (const char* cursor = payload_.data(); cursor != end;) {
      values.push_back(int64_t(protozero::decode_varint(&cursor, end)));
    }
  } catch (const protozero::exception&) {
    fail_at(place_, ErrorKind::invalid_model, "it is damaged: a list of integers is not valid");
  }
}

std::string_view Fields::fixed_elements(size_t element_size) const {
  if (type_ != pbf_wire_type::length_delimited) {
    expect(element_size == 4 ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64);
  } else if (payload_.size() % element_size != 0) {
    fail_at(place_, ErrorKind::invalid_model, "it is damaged: a list of numbers is not valid");
  }
  return payload_;
}

}  // namespace embercl::onnx
