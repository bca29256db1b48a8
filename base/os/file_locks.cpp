#include "base/os/file_locks.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

namespace embercl {
namespace {

struct flock byte_range(short type, uint64_t start, uint64_t bytes) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = off_t(start), .l_len = off_t(bytes)};
}

}  // namespace

LockResult lock_file(const File& file, LockKind kind) {
  const int operation = kind == LockKind::shared ? LOCK_SH : LOCK_EX;
  if (flock(file.native(), operation | LOCK_NB) == 0) return LockResult::taken;
  return errno == EWOULDBLOCK ? LockResult::contended : LockResult::unavailable;
}

LockResult lock_range(const File& file, uint64_t start, uint64_t bytes) {
  struct flock range = byte_range(F_WRLCK, start, bytes);
  if (fcntl(file.native(), F_OFD_SETLK, &range) == 0) return LockResult::taken;
  return errno == EAGAIN || errno == EACCES ? LockResult::contended : LockResult::unavailable;
}

void unlock_ranges(const File& file) {
  struct flock everything = byte_range(F_UNLCK, 0, 0);
  fcntl(file.native(), F_OFD_SETLK, &everything);
}

uint64_t rival_range_bytes(const File& file, uint64_t start) {
  struct flock rival = byte_range(F_WRLCK, start, 1);
  fcntl(file.native(), F_OFD_GETLK, &rival);
  return std::max<off_t>(rival.l_len, 1);
}

}  // namespace embercl
