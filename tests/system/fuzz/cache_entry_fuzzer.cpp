// Any bytes must be a miss with a reason, or the entry that was written.
#include <cstdlib>

#include "cache/entry.hpp"
#include "plugin/runtime/programs/entries.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace embercl;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const Digest key{.high = 0, .low = 1};
  const DecodedEntry whole = decode_entry(key, bytes);
  const DecodedEntry head = decode_entry_head(key, bytes.substr(0, entry_head_bytes), size);
  if (whole.fault.empty() && (!head.fault.empty() || !bytes.ends_with(whole.payload))) std::abort();

  // No mutation keeps a checksum, so the bytes are tried as a payload too.
  const std::string file = encode_entry(key, head.label, bytes);
  const DecodedEntry again = decode_entry(key, file);
  if (!again.fault.empty() || again.payload != bytes) std::abort();
  if (const auto binary = decode_binary(bytes); binary && !bytes.ends_with(binary->bytes)) {
    std::abort();
  }
  entry_key(bytes);
  return 0;
}
