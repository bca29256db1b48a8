#include "cache/entry.hpp"

#include <array>

#include "base/text.hpp"

namespace embercl {
namespace {

constexpr std::string_view entry_suffix = ".embercl";
constexpr std::string_view entry_magic{"EMBERCL\0", 8};
constexpr size_t version_offset = 8;
constexpr size_t checksum_offset = 12;
constexpr size_t key_offset = 28;  // The checksum covers everything from here on.
constexpr size_t lengths_offset = 44;
constexpr size_t header_bytes = 76;
constexpr size_t max_label_bytes = 1024;
static_assert(header_bytes + 3 * max_label_bytes <= entry_head_bytes);

std::string little_endian(uint64_t value, size_t width = 8) {
  std::string bytes;
  for (size_t i = 0; i < width; ++i) bytes += char(value >> (8 * i));
  return bytes;
}

uint64_t number_at(std::string_view bytes, size_t offset, size_t width = 8) {
  uint64_t value = 0;
  for (size_t i = 0; i < width; ++i) value |= uint64_t(uint8_t(bytes[offset + i])) << (8 * i);
  return value;
}

std::string stored_digest(const Digest& digest) {
  return little_endian(digest.low) + little_endian(digest.high);
}

Digest digest_at(std::string_view bytes, size_t offset) {
  return {.high = number_at(bytes, offset + 8), .low = number_at(bytes, offset)};
}

// Labels are printed, and a damaged one must not upset a terminal or a JSON writer.
std::string plain_ascii(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  return result;
}

}  // namespace

std::string entry_file_name(const Digest& key) { return key.hex().append(entry_suffix); }

std::optional<Digest> entry_key(std::string_view file_name) {
  if (!file_name.ends_with(entry_suffix)) return std::nullopt;
  file_name.remove_suffix(entry_suffix.size());
  return Digest::from_hex(file_name);
}

std::string encode_entry(const Digest& key, const EntryLabel& label, std::string_view payload) {
  const auto cut = [](std::string_view text) { return text.substr(0, max_label_bytes); };
  const std::array fields{cut(label.kind), cut(label.name), cut(label.device), payload};
  std::string file(entry_magic);
  file += little_endian(entry_format_version, 4) + stored_digest({}) + stored_digest(key);
  for (const std::string_view field : fields) file += little_endian(field.size());
  for (const std::string_view field : fields) file += field;
  const Digest checksum = digest_bytes(std::string_view(file).substr(key_offset));
  return file.replace(checksum_offset, key_offset - checksum_offset, stored_digest(checksum));
}

DecodedEntry decode_entry_head(const Digest& key, std::string_view head, uint64_t file_bytes) {
  if (head.empty()) return {.fault = "it is empty"};
  if (head.size() < checksum_offset) return {.fault = "it is cut short"};
  if (!head.starts_with(entry_magic)) return {.fault = "it is not a cache entry"};
  if (const uint64_t version = number_at(head, version_offset, 4);
      version != entry_format_version) {
    return {.fault = sprint("it has format version {}, and this release reads {}", version,
                            entry_format_version),
            .other_version = true};
  }
  if (head.size() < header_bytes) return {.fault = "it is cut short"};
  if (digest_at(head, key_offset) != key) return {.fault = "it holds another key"};

  DecodedEntry entry;
  size_t position = header_bytes;
  size_t length_at = lengths_offset;
  for (std::string* field : {&entry.label.kind, &entry.label.name, &entry.label.device}) {
    const uint64_t length = number_at(head, length_at);
    if (length > max_label_bytes) return {.fault = "its header is damaged"};
    if (position + length > head.size()) return {.fault = "it is cut short"};
    *field = plain_ascii(head.substr(position, length));
    position += length;
    length_at += 8;
  }
  const uint64_t payload_bytes = number_at(head, length_at);
  if (file_bytes < position || payload_bytes > file_bytes - position) {
    entry.fault = "it is cut short";
  } else if (payload_bytes < file_bytes - position) {
    entry.fault = "it is longer than its header says";
  }
  return entry;
}

DecodedEntry decode_entry(const Digest& key, std::string_view file) {
  DecodedEntry entry = decode_entry_head(key, file, file.size());
  if (!entry.fault.empty()) return entry;
  if (digest_bytes(file.substr(key_offset)) != digest_at(file, checksum_offset)) {
    entry.fault = "its checksum is wrong";
  } else {
    entry.payload = file.substr(file.size() - number_at(file, header_bytes - 8));
  }
  return entry;
}

}  // namespace embercl
