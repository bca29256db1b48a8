// Reads and edits the PTX text that NVIDIA's driver gives as a program's binary.
#pragma once

#include <string>
#include <string_view>

namespace embercl {

// What each kernel of a draft starts with, as in common.cl. The driver builds one program at a
// time, and half of that time is assembling, which CUDA can do for many at once.
inline constexpr std::string_view draft_exit = "{ .reg .b32 draft; exit; }";

// Returns whether there was any.
bool remove_draft_exits(std::string& ptx);

// The architecture in the .target line, such as "sm_90", as a view into `ptx`.
std::string_view ptx_target(std::string_view ptx);

// Turns the PTX of a `Dialect::sm_90a` kernel's source build into the PTX to run. Throws if the
// text is not as that dialect expects.
std::string reveal_sm_90a(std::string ptx);

}  // namespace embercl
