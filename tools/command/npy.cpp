#include "tools/command/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>

#include "base/error.hpp"

namespace embercl::command {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr size_t npy_max_rank = 64;  // NumPy's own.

struct TypeCode {
  DataType type;
  std::string_view code;
};

constexpr std::array<TypeCode, 12> type_codes{{
    {DataType::boolean, "b1"},
    {DataType::u8, "u1"},
    {DataType::u16, "u2"},
    {DataType::u32, "u4"},
    {DataType::u64, "u8"},
    {DataType::i8, "i1"},
    {DataType::i16, "i2"},
    {DataType::i32, "i4"},
    {DataType::i64, "i8"},
    {DataType::f16, "f2"},
    {DataType::f32, "f4"},
    {DataType::f64, "f8"},
}};

struct NpyHeader {
  DataType type = DataType::undefined;
  bool big_endian = false;
  bool column_major = false;
  std::optional<Shape> shape;
};

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text) {}

  NpyHeader parse() {
    expect("{");
    while (!take("}")) {
      parse_entry();
      take(",");
    }
    if (header_.type == DataType::undefined || !header_.shape) {
      fail(ErrorKind::invalid_argument, "its header lacks the type or the shape");
    }
    return header_;
  }

 private:
  void parse_entry() {
    const std::string_view key = quoted();
    expect(":");
    if (key == "descr") {
      parse_type();
    } else if (key == "shape") {
      header_.shape = parse_shape();
    } else if (key == "fortran_order") {
      header_.column_major = take("True");
      if (!header_.column_major) expect("False");
    } else {
      fail(ErrorKind::invalid_argument, "its header has the unknown key \"{}\"", key.substr(0, 40));
    }
  }

  void parse_type() {
    if (take("[")) fail(ErrorKind::unsupported, "it holds records, not plain numbers");
    const std::string_view description = quoted();
    const bool has_order = description.find_first_of("<>|=") == 0;
    const auto found =
        std::ranges::find(type_codes, description.substr(has_order ? 1 : 0), &TypeCode::code);
    if (found == type_codes.end()) {
      fail(ErrorKind::unsupported, "its type, \"{}\", is not a boolean, an integer or a float",
           description.substr(0, 40));
    }
    header_.type = found->type;
    header_.big_endian = description.starts_with('>');
  }

  Shape parse_shape() {
    Shape shape;
    expect("(");
    while (!take(")")) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), extent);
      if (error != std::errc() || extent < 0 || shape.size() == npy_max_rank) {
        fail(ErrorKind::invalid_argument, "the shape in its header is not valid");
      }
      shape.push_back(extent);
      text_.remove_prefix(end - text_.data());
      take("L");  // As Python 2 wrote long integers.
      take(",");
    }
    return shape;
  }

  std::string_view quoted() {
    const std::string_view quote = take("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = text_.substr(0, text_.find(quote));
    text_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  bool take(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(ErrorKind::invalid_argument, "its header is damaged: no {}", token);
  }

  std::string_view text_;
  NpyHeader header_;
};

std::string_view header_text(std::string_view contents) {
  if (contents.starts_with("PK")) {
    fail(ErrorKind::invalid_argument, "it is an .npz archive. Save one array with numpy.save");
  }
  if (contents.starts_with("version https://git-lfs")) {
    fail(ErrorKind::invalid_argument, "it is a Git LFS pointer. Run `git lfs pull`");
  }
  if (!contents.starts_with(npy_magic)) {
    fail(ErrorKind::invalid_argument, "it is not an .npy file. Save the array with numpy.save");
  }
  constexpr size_t length_offset = 8;
  uint32_t length = 0;
  if (contents.size() >= length_offset + sizeof length) {
    const int version = static_cast<unsigned char>(contents[npy_magic.size()]);
    if (version < 1 || version > 3) {
      fail(ErrorKind::unsupported, "its format is {}, and only 1 to 3 are known", version);
    }
    const size_t length_size = version == 1 ? 2 : 4;
    std::memcpy(&length, &contents[length_offset], length_size);
    contents.remove_prefix(length_offset + length_size);
    if (length <= contents.size()) return contents.substr(0, length);
  }
  fail(ErrorKind::invalid_argument, "it is cut short within its header");
}

std::string to_row_major(const Array& array) {
  const size_t size = type_size(array.type);
  std::vector<size_t> strides;  // Of the source, in bytes.
  size_t stride = size;
  for (const int64_t extent : array.shape) {
    strides.push_back(stride);
    stride *= extent;
  }
  std::string rows(array.bytes.size(), '\0');
  Shape position(array.shape.size(), 0);
  size_t source = 0;
  for (size_t target = 0; target < rows.size(); target += size) {
    std::memcpy(&rows[target], &array.bytes[source], size);
    for (size_t axis = position.size(); axis-- > 0;) {
      source += strides[axis];
      if (++position[axis] < array.shape[axis]) break;
      source -= strides[axis] * array.shape[axis];
      position[axis] = 0;
    }
  }
  return rows;
}

}  // namespace

Array parse_npy(std::string contents) {
  const std::string_view text = header_text(contents);
  const NpyHeader header = HeaderParser(text).parse();
  contents.erase(0, text.data() + text.size() - contents.data());

  Array array{header.type, header.shape.value_or(Shape{}), std::move(contents)};
  const size_t needed = byte_size(array.type, array.shape);
  if (array.bytes.size() != needed) {
    fail(ErrorKind::invalid_argument, "{}{} of shape {} needs {} bytes, but it has {}",
         array.bytes.size() < needed ? "it is cut short: " : "", type_name(array.type),
         shape_text(array.shape), needed, array.bytes.size());
  }
  if (header.big_endian) {
    const auto size = ptrdiff_t(type_size(array.type));
    for (auto element = array.bytes.begin(); element != array.bytes.end(); element += size) {
      std::reverse(element, element + size);
    }
  }
  if (header.column_major) array.bytes = to_row_major(array);
  return array;
}

std::string npy_header(DataType type, const Shape& shape) {
  const auto found = std::ranges::find(type_codes, type, &TypeCode::type);
  if (found == type_codes.end()) {
    fail(ErrorKind::unsupported, "NumPy has no type like {}", type_name(type));
  }
  std::string text = sprint("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                            type_size(type) == 1 ? '|' : '<', found->code, join(shape),
                            shape.size() == 1 ? "," : "");
  // The elements start at a multiple of 64 bytes, after a newline.
  constexpr int64_t preamble_size = 10;
  text.resize(round_up(preamble_size + std::ssize(text) + 1, 64) - preamble_size, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, char(text.size() & 255), char(text.size() >> 8)};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace embercl::command
