#include "base/os/permissions.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace embercl {

void share_with_group(const Descriptor& file, gid_t group) {
  struct stat facts {};
  if (fstat(file.get(), &facts) != 0) return;
  if (facts.st_gid != group && fchown(file.get(), uid_t(-1), group) != 0) return;
  const mode_t mode = facts.st_mode & ALLPERMS;
  const mode_t shared = mode | (mode & S_IRWXU) >> 3;
  if (shared != mode) fchmod(file.get(), shared);
}

bool may_write(const Descriptor& folder, const char* name) {
  return faccessat(folder.get(), name, R_OK | W_OK, AT_EACCESS) == 0 || errno != EACCES;
}

}  // namespace embercl
