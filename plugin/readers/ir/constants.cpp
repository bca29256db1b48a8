#include "plugin/readers/ir/constants.hpp"

#include <algorithm>

#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

// The first of two elements is in the low bits.
std::vector<std::byte> widen_nibbles(std::span<const std::byte> packed, size_t count,
                                     bool is_signed) {
  std::vector<std::byte> bytes(count);
  for (size_t i = 0; i < count; ++i) {
    const int nibble = int(packed[i / 2]) >> (i % 2 * 4) & 15;
    bytes[i] = std::byte(uint8_t(is_signed && nibble >= 8 ? nibble - 16 : nibble));
  }
  return bytes;
}

// A bf16 is the upper half of an f32.
std::vector<std::byte> widen_bf16(std::span<const std::byte> halves) {
  std::vector<std::byte> bytes(2 * halves.size());
  for (size_t i = 0; i < halves.size(); ++i) bytes[i / 2 * 4 + 2 + i % 2] = halves[i];
  return bytes;
}

}  // namespace

Tensor ConstantReader::read(const Attributes& data) {
  const Shape shape = data.shape("shape").value_or(Shape{-1});
  if (std::ranges::count(shape, -1) > 0) {
    fail(ErrorKind::invalid_model, "a constant cannot have the shape \"{}\"", data.text("shape"));
  }
  check_tensor_size(shape);
  const int64_t count = element_count(shape);

  if (const std::string name = data.word("element_type"); name == "i4" || name == "u4") {
    const SharedBytes packed = read_bytes(data, ceil_div(count, 2));
    count_widened(count);
    return Tensor::from_bytes(name == "i4" ? DataType::i8 : DataType::u8, shape,
                              widen_nibbles(packed.bytes, count, name == "i4"));
  }
  const DataType type = data.type("element_type");
  const bool is_bf16 = type == DataType::bf16;
  const SharedBytes stored = read_bytes(data, count * int64_t(is_bf16 ? 2 : type_size(type)));
  if (!is_bf16) return {type, shape, stored.bytes.data(), stored.owner};
  count_widened(count * 4);
  return Tensor::from_bytes(DataType::f32, shape, widen_bf16(stored.bytes));
}

SharedBytes ConstantReader::read_bytes(const Attributes& data, int64_t size) {
  if (size == 0) return {};
  const int64_t offset = data.integer("offset");
  if (offset < 0) fail(ErrorKind::invalid_model, "its offset is {}", offset);
  if (data.integer("size") != size) {
    fail(ErrorKind::invalid_model, "its type and shape need {} bytes, but its size is {}", size,
         data.integer("size"));
  }
  SharedBytes bytes = files_.read(name_, offset, size);
  bytes_seen_ = std::max(bytes_seen_, offset + size);
  return bytes;
}

// Layers may share bytes, so a small file could ask for any number of copies.
void ConstantReader::count_widened(int64_t size) {
  bytes_widened_ += size;
  if (bytes_widened_ > limits::widening * bytes_seen_ + int64_t(limits::inlined_bytes)) {
    fail(ErrorKind::invalid_model, "widened constants are past the limit of {} times \"{}\"",
         limits::widening, name_);
  }
}

}  // namespace embercl::ir
