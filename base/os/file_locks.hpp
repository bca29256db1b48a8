// Advisory locks, none of which waits. They belong to the open file and not the process, so threads
// contend for them too, and the system drops them when their holder dies.
#pragma once

#include <cstdint>

#include "base/os/file.hpp"

namespace embercl {

enum class LockResult {
  taken,
  contended,
  unavailable,  // The file system has no locks.
};

enum class LockKind { shared, exclusive };

// Held until the file is closed.
LockResult lock_file(const File& file, LockKind kind);

// Exclusive. The range may lie past the end of the file, and may lengthen one that is held.
LockResult lock_range(const File& file, uint64_t start, uint64_t bytes);
void unlock_ranges(const File& file);
// The length of the range with which another holds the byte at `start`. At least 1.
uint64_t rival_range_bytes(const File& file, uint64_t start);

}  // namespace embercl
