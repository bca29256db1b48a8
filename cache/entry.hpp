// The name and the bytes of an entry's file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "cache/store.hpp"

namespace embercl {

inline constexpr uint32_t entry_format_version = 1;
// The header and the label always lie within this many bytes.
inline constexpr size_t entry_head_bytes = 4096;

std::string entry_file_name(const Digest& key);
// Nothing for a name that is not an entry's.
std::optional<Digest> entry_key(std::string_view file_name);

std::string encode_entry(const Digest& key, const EntryLabel& label, std::string_view payload);

struct DecodedEntry {
  EntryLabel label;
  std::string_view payload;    // Points into the argument. Only `decode_entry` sets it.
  std::string fault;           // Empty for a sound entry.
  bool other_version = false;  // The fault is only that another release wrote it.
};

// Both take any bytes. The first needs only the head of the file, and skips the checksum.
DecodedEntry decode_entry_head(const Digest& key, std::string_view head, uint64_t file_bytes);
DecodedEntry decode_entry(const Digest& key, std::string_view file);

}  // namespace embercl
