// Keeps a directory under its size limit, at a cost per store that does not grow with its size.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cache/directory.hpp"
#include "cache/store.hpp"

namespace embercl {

inline constexpr uint64_t disk_block_bytes = 4096;

// An empty file counts as one block, so that it too is evicted.
constexpr uint64_t disk_blocks(uint64_t bytes) {
  return bytes == 0 ? 1 : (bytes + disk_block_bytes - 1) / disk_block_bytes;
}

struct EntryFile {
  Digest key;
  FileStatus status;
};

// Most recently used first.
std::vector<EntryFile> scan_entries(const Directory& directory);

// The running total of blocks in use. It is the length of a file, to which a writer appends one
// byte a block, so it needs no lock that a stopped process could hold. It is only an estimate,
// which each scan corrects.
class Usage {
 public:
  explicit Usage(const Directory& directory);

  // Call before writing, so that a writer that dies leaves the total too high and not too low.
  void add(uint64_t blocks);
  // Call after writing. Scans and evicts if that is due.
  void enforce(uint64_t max_bytes, const Digest& keep);
  // Scans now. If the entries pass `max_bytes`, evicts the least recently used down to
  // `target_bytes`.
  Removed evict(uint64_t max_bytes, uint64_t target_bytes, const Digest* keep = nullptr);

 private:
  const Directory& directory_;
  File file_;
  uint64_t opening_blocks_;
};

}  // namespace embercl
