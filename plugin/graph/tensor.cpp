#include "plugin/graph/tensor.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace embercl {
namespace {

template <class T>
T element_at(const Tensor& tensor, int64_t index) {
  T value;
  std::memcpy(&value, tensor.data + index * sizeof(T), sizeof(T));
  return value;
}

}  // namespace

Tensor Tensor::from_bytes(DataType type, Shape shape, std::vector<std::byte> bytes) {
  auto storage = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  Tensor tensor{type, std::move(shape), storage->data(), storage};
  if (tensor.byte_size() != storage->size()) {
    fail(ErrorKind::invalid_model, "a {} tensor of shape {} needs {} bytes, but has {}",
         type_name(type), shape_text(tensor.shape), tensor.byte_size(), storage->size());
  }
  return tensor;
}

Tensor Tensor::clone() const { return from_bytes(type, shape, {data, data + byte_size()}); }

int64_t Tensor::integer_at(int64_t index) const {
  switch (type) {
    case DataType::boolean:
      return element_at<uint8_t>(*this, index) != 0 ? 1 : 0;
    case DataType::u8:
      return element_at<uint8_t>(*this, index);
    case DataType::i8:
      return element_at<int8_t>(*this, index);
    case DataType::u4:
    case DataType::i4: {
      const int code = element_at<uint8_t>(*this, index / 2) >> (index % 2 * 4) & 15;
      return type == DataType::i4 && code >= 8 ? code - 16 : code;
    }
    case DataType::u16:
      return element_at<uint16_t>(*this, index);
    case DataType::i16:
      return element_at<int16_t>(*this, index);
    case DataType::u32:
      return element_at<uint32_t>(*this, index);
    case DataType::i32:
      return element_at<int32_t>(*this, index);
    case DataType::u64:
    case DataType::i64:
      return element_at<int64_t>(*this, index);
    case DataType::bf16:
    case DataType::f16:
    case DataType::f32:
    case DataType::f64: {
      const double value = real_at(index);
      return std::isnan(value) ? 0 : int64_t(std::clamp(value, -0x1p63, 0x1p63 - 1024));
    }
    default:
      fail_type(type);
  }
}

double Tensor::real_at(int64_t index) const {
  switch (type) {
    case DataType::bf16:
      return bf16_to_float(element_at<uint16_t>(*this, index));
    case DataType::f16:
      return half_to_float(element_at<uint16_t>(*this, index));
    case DataType::f32:
      return element_at<float>(*this, index);
    case DataType::f64:
      return element_at<double>(*this, index);
    case DataType::u64:
      return double(element_at<uint64_t>(*this, index));
    default:
      return double(integer_at(index));
  }
}

}  // namespace embercl
