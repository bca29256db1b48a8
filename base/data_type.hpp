// Element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace embercl {

// The numbers are ONNX's, and any of ONNX's may be held here, so that an error can name it.
enum class DataType : int32_t {
  undefined = 0,
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  string = 8,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  u32 = 12,
  u64 = 13,
  bf16 = 16,
};

std::string type_name(DataType type);

// Bytes per element, or 0 for a type without a whole, fixed number of them.
size_t type_size(DataType type);

// Whether kernels compute on this type.
bool is_device_type(DataType type);

// Why they do not, or an empty text. The second throws it.
std::string type_refusal(DataType type);
[[noreturn]] void fail_type(DataType type);

constexpr bool is_float(DataType type) { return type == DataType::f32 || type == DataType::f16; }

constexpr bool is_unsigned(DataType type) {
  return type == DataType::u8 || type == DataType::u16 || type == DataType::u32 ||
         type == DataType::u64;
}

float half_to_float(uint16_t bits);
uint16_t float_to_half(float value);  // Rounds to nearest, ties to even.

}  // namespace embercl
