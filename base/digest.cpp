#include "base/digest.hpp"

#include <xxhash.h>

#include <charconv>
#include "base/text.hpp"

namespace embercl {

std::string Digest::hex() const { return sprint("{:016x}{:016x}", high, low); }

std::optional<Digest> Digest::from_hex(std::string_view text) {
  if (text.size() != 32 || text.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  Digest digest;
  std::from_chars(text.data(), text.data() + 16, digest.high, 16);
  std::from_chars(text.data() + 16, text.data() + 32, digest.low, 16);
  return digest;
}

Digest digest_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Digest digest_fields(std::initializer_list<std::string_view> fields) {
  std::string bytes;
  for (const std::string_view field : fields) {
    for (int shift = 0; shift < 64; shift += 8) bytes += char(uint64_t(field.size()) >> shift);
    bytes += field;
  }
  return digest_bytes(bytes);
}

}  // namespace embercl
