// The caches that OpenCL drivers keep for themselves.
#pragma once

#include <string>

namespace embercl::command {

// Points the own cache of every known driver at a folder, for this process.
void redirect_driver_caches(const std::string& folder);

}  // namespace embercl::command
