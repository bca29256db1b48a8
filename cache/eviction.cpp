#include "cache/eviction.hpp"

#include <algorithm>
#include <bit>

#include "cache/entry.hpp"

namespace embercl {

std::vector<EntryFile> scan_entries(const Directory& directory) {
  std::vector<EntryFile> entries;
  for (const std::string& name : directory.names()) {
    const std::optional<Digest> key = entry_key(name);
    if (!key) continue;
    if (const auto status = directory.status(name)) entries.push_back({*key, *status});
  }
  // The key breaks ties, so that processes that evict at once choose the same entries.
  std::sort(entries.begin(), entries.end(), [](const EntryFile& a, const EntryFile& b) {
    if (a.status.modified_ns == b.status.modified_ns) return a.key < b.key;
    return a.status.modified_ns > b.status.modified_ns;
  });
  return entries;
}

Usage::Usage(const Directory& directory)
    : directory_(directory),
      file_(directory.open_shared("embercl-v1.usage")),
      opening_blocks_(file_.size()) {}

void Usage::add(uint64_t blocks) { file_.append(std::string(blocks, '\0')); }

void Usage::enforce(uint64_t max_bytes, const Digest& keep) {
  const uint64_t blocks = file_.size();
  // A scan at each doubling finds entries that were copied in by hand.
  const bool doubled = std::bit_width(blocks) > std::bit_width(opening_blocks_);
  // Freeing a tenth means that a scan of n entries is paid for by n / 10 stores.
  if (doubled || blocks > max_bytes / disk_block_bytes) evict(max_bytes, max_bytes / 10 * 9, &keep);
}

Removed Usage::evict(uint64_t max_bytes, uint64_t target_bytes, const Digest* keep) {
  const uint64_t total_before = file_.size();
  const std::vector<EntryFile> entries = scan_entries(directory_);
  uint64_t blocks = 0;
  for (const EntryFile& entry : entries) blocks += disk_blocks(entry.status.bytes);

  Removed removed;
  if (blocks > max_bytes / disk_block_bytes) {
    for (auto entry = entries.rbegin();
         entry != entries.rend() && blocks > target_bytes / disk_block_bytes; ++entry) {
      if (keep != nullptr && entry->key == *keep) continue;
      blocks -= disk_blocks(entry->status.bytes);
      if (!directory_.remove(entry_file_name(entry->key))) continue;
      ++removed.entries;
      removed.bytes += entry->status.bytes;
    }
  }
  const uint64_t added_meanwhile = std::max(file_.size(), total_before) - total_before;
  file_.resize(blocks + added_meanwhile);
  removed.temporary_files = directory_.sweep_temporary_files();
  return removed;
}

}  // namespace embercl
