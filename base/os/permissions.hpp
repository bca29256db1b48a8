// Sharing files with a group, whatever the umask.
#pragma once

#include <sys/types.h>

#include "base/file.hpp"

namespace embercl {

// Gives the file or folder to `group`, with the rights that its owner has. Does nothing where the
// system forbids that, as it does for another user's file.
void share_with_group(const Descriptor& file, gid_t group);

// Whether this process may read and write `name` in the folder. Also true if there is no such name.
bool may_write(const Descriptor& folder, const char* name);

}  // namespace embercl
