#include "kernel_selector/writer/kernel_writer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/error.hpp"

namespace embercl {
namespace {

constexpr size_t words_per_argument = std::tuple_size_v<PackedWords>;

// With s = ceil(log2 d), the 33-bit multiplier floor(2^(32+s) / d) + 1 divides any 32-bit number
// exactly. Its top bit is implied.
int64_t division_shift(std::span<const int64_t> divisor) {
  return std::bit_width(uint32_t(std::max<int64_t>(divisor[0], 1) - 1));
}

int64_t division_magic(std::span<const int64_t> divisor) {
  const uint64_t d = std::max<int64_t>(divisor[0], 1);
  return int64_t((((uint64_t{1} << division_shift(divisor)) - d) << 32) / d + 1);
}

}  // namespace

std::string_view storage_type_code(DataType type) {
  switch (type) {
    case DataType::f32:
      return "float";
    case DataType::boolean:
    case DataType::u8:
      return "uchar";
    case DataType::i8:
      return "char";
    case DataType::f16:
    case DataType::u16:
      return "ushort";
    case DataType::i16:
      return "short";
    case DataType::u32:
      return "uint";
    case DataType::i32:
      return "int";
    case DataType::u64:
      return "ulong";
    case DataType::i64:
      return "long";
    default:
      fail_type(type);
  }
}

std::string_view value_type_code(DataType type) {
  return is_float(type) ? "float" : storage_type_code(type);
}

KernelWriter::KernelWriter(std::string family, const Target& target, int64_t group_size)
    : family_(std::move(family)), target_(target), group_size_(group_size) {
  define("GROUP_SIZE", group_size);
  define("NVIDIA_SM", target.device.nvidia_sm);
  include("common.cl");
}

void KernelWriter::parameter(std::string_view type, std::string_view name) {
  parameters_.push_back(sprint("{} {}", type, name));
  names_.emplace_back(name);
  signature_.push_back(parameters_.back());
}

void KernelWriter::packed_parameter(std::string_view type, std::string_view name,
                                    std::string_view value) {
  parameters_.push_back(sprint("{} {}", type, name));
  names_.emplace_back(name);
  unpacking_ += sprint(" const {0} {1} = as_{0}({2});", type, name, value);
}

std::string KernelWriter::pack(Extent word) {
  const size_t index = words_.size();
  words_.push_back(word);
  return sprint("packed{}.s{:x}", index / words_per_argument, index % words_per_argument);
}

void KernelWriter::integer(std::string_view name, Extent value) {
  if (value > std::numeric_limits<int32_t>::max() || value < std::numeric_limits<int32_t>::min()) {
    fail(ErrorKind::unsupported, "the size {} is past the limit of 2^31 - 1", value);
  }
  word(name, value);
}

void KernelWriter::word(std::string_view name, Extent value) {
  packed_parameter("int", name, pack(value));
}

void KernelWriter::scalar(std::string_view name, Extent bits, DataType type) {
  if (type_size(type) < 8) {
    packed_parameter(is_float(type) ? "float" : "int", name, pack(bits));
    return;
  }
  const std::string high = pack(computed("high_word", std::array{bits},
                                         [](std::span<const int64_t> in) { return in[0] >> 32; }));
  packed_parameter("long", name, sprint("(ulong){} << 32 | {}", high, pack(bits)));
}

void KernelWriter::divisor(std::string_view name, Extent value) {
  word(name, value);
  word(sprint("{}_magic", name), computed("division_magic", std::array{value}, division_magic));
  word(sprint("{}_shift", name), computed("division_shift", std::array{value}, division_shift));
}

void KernelWriter::tensor(std::string_view qualifier, std::string_view name, const View& view) {
  parameter(sprint("__global {}{}* restrict", qualifier, storage_type_code(view.type)),
            sprint("{}_base", name));
  parameter("ulong", sprint("{}_bytes", name));
  arguments_.emplace_back(BufferArgument{view.buffer, view.offset * int64_t(type_size(view.type))});
}

void KernelWriter::input(std::string_view name, const View& view) { tensor("const ", name, view); }

void KernelWriter::output(std::string_view name, const View& view) { tensor("", name, view); }

void KernelWriter::fault(std::string_view name, std::string message) {
  parameter("__global int*", sprint("{}_base", name));
  parameter("ulong", sprint("{}_bytes", name));
  parameter("int", sprint("{}_code", name));
  arguments_.emplace_back(FaultArgument{std::move(message)});
}

void KernelWriter::element_type(DataType type) {
  define("ELEMENT", storage_type_code(type));
  define("REAL", value_type_code(type));
  define("ELEMENT_IS_HALF", type == DataType::f16);
  include("element.cl");
}

void KernelWriter::include(std::string_view file) { parts_.push_back({true, std::string(file)}); }

Dispatch KernelWriter::finish(Extent groups, std::string options) const {
  if (groups.fixed()) check_launch_size(pin(groups), group_size_);
  std::vector<std::string> signature = signature_;
  std::vector<KernelArgument> arguments = arguments_;
  for (size_t first = 0; first < words_.size(); first += words_per_argument) {
    const auto words =
        std::span(words_).subspan(first, std::min(words_per_argument, words_.size() - first));
    signature.push_back(sprint("uint16 packed{}", first / words_per_argument));
    arguments.emplace_back(Extents(words.begin(), words.end()));
  }
  KernelRecipe recipe{family_, {}, std::move(options)};
  recipe.parts.push_back(
      {false, sprint("{}#define PARAMETERS {}\n#define ARGUMENTS {}\n#define SIGNATURE {}\n"
                     "#define UNPACK_ARGUMENTS{}\n",
                     defines_, join(parameters_), join(names_), join(signature), unpacking_)});
  recipe.parts.insert(recipe.parts.end(), parts_.begin(), parts_.end());
  return {std::move(recipe), groups, group_size_, std::move(arguments)};
}

}  // namespace embercl
