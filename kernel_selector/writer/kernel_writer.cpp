#include "kernel_selector/writer/kernel_writer.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "cl_kernels/sources.hpp"

namespace embercl {
namespace {

constexpr size_t words_per_argument = std::tuple_size_v<PackedWords>;

constexpr std::string_view identifier_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view identifier_before(std::string_view line, char end) {
  line = line.substr(0, line.find(end));
  return line.substr(line.find_last_not_of(identifier_characters) + 1);
}

// Gives the text's functions and types the suffix and undefines its macros after it, so that
// kernels can share a program. It finds the declarations that start a line.
std::string isolate(std::string_view text, std::string_view suffix) {
  std::set<std::string_view> macros;
  std::set<std::string_view> names;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (constexpr std::string_view define = "#define "; line.starts_with(define)) {
      const std::string_view after = line.substr(define.size());
      macros.insert(after.substr(0, after.find_first_not_of(identifier_characters)));
    } else if (line.starts_with("INLINE ")) {
      names.insert(identifier_before(line, '('));
    } else if ((line.starts_with("typedef ") || line.starts_with("} ")) && line.ends_with(';')) {
      names.insert(identifier_before(line, ';'));
    }
  }
  std::string isolated;
  for (const std::string_view name : names)
    isolated += sprint("#define {0} {0}_{1}\n", name, suffix);
  isolated += text;
  macros.merge(names);
  for (const std::string_view name : macros) isolated += sprint("#undef {}\n", name);
  return isolated;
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

std::string KernelWriter::pack(uint32_t word) {
  const size_t index = words_.size();
  words_.push_back(word);
  return sprint("packed{}.s{:x}", index / words_per_argument, index % words_per_argument);
}

void KernelWriter::integer(std::string_view name, int64_t value) {
  if (value != int32_t(value)) {
    fail(ErrorKind::unsupported, "the size {} is past the limit of 2^31 - 1", value);
  }
  packed_parameter("int", name, pack(uint32_t(value)));
}

void KernelWriter::scalar(std::string_view name, Scalar value, DataType type) {
  if (is_float(type)) {
    packed_parameter("float", name, pack(std::bit_cast<uint32_t>(value.real)));
  } else if (type_size(type) == 8) {
    const std::string high = pack(uint32_t(value.integer >> 32));
    packed_parameter("long", name,
                     sprint("(ulong){} << 32 | {}", high, pack(uint32_t(value.integer))));
  } else {
    integer(name, int32_t(value.integer));
  }
}

void KernelWriter::divisor(std::string_view name, int64_t value) {
  integer(name, value);
  // With s = ceil(log2 d), the 33-bit multiplier floor(2^(32+s) / d) + 1 divides any 32-bit number
  // exactly. Its top bit is implied.
  const uint64_t d = std::max<int64_t>(value, 1);
  const int shift = std::bit_width(d - 1);
  integer(sprint("{}_magic", name), int32_t((((uint64_t{1} << shift) - d) << 32) / d + 1));
  integer(sprint("{}_shift", name), shift);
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

void KernelWriter::include(std::string_view file) { code_ += cl_source(file); }

Dispatch KernelWriter::finish(int64_t groups, std::string options) const {
  if (groups > std::numeric_limits<int32_t>::max() / group_size_) {
    fail(ErrorKind::unsupported, "{} work-groups of {} are past the limit of 2^31 - 1 work-items",
         groups, group_size_);
  }
  std::vector<std::string> signature = signature_;
  std::vector<KernelArgument> arguments = arguments_;
  for (size_t first = 0; first < words_.size(); first += words_per_argument) {
    PackedWords packed{};
    std::copy_n(&words_[first], std::min(words_per_argument, words_.size() - first),
                packed.begin());
    signature.push_back(sprint("uint16 packed{}", first / words_per_argument));
    arguments.emplace_back(packed);
  }
  const std::string text = sprint(
      "{}#define PARAMETERS {}\n#define ARGUMENTS {}\n#define SIGNATURE {}\n#define "
      "UNPACK_ARGUMENTS{}\n{}",
      defines_, join(parameters_), join(names_), join(signature), unpacking_, code_);
  const std::string suffix = digest_fields({text, options}).hex().substr(0, 24);
  const std::string name = sprint("{}_{}", family_, suffix);
  KernelSource kernel{name, isolate(sprint("#define KERNEL_NAME {}\n{}", name, text), suffix),
                      std::move(options)};
  return {std::move(kernel), groups, group_size_, std::move(arguments)};
}

}  // namespace embercl
