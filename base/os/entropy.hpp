// Numbers that no other process is likely to have.
#pragma once

#include <cstdint>

namespace embercl {

// Those of one process are at least 2^32 apart.
uint64_t new_entropy();

}  // namespace embercl
