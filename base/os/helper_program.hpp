// Programs that are installed beside this library, and do one job for it.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace embercl {

// Gives the program `input` on its standard input, and returns its standard output. It must read
// all before it writes. A host may reap the process first, so only the output tells of success.
// Suits any thread. Throws a SystemError if the program cannot start, or is killed for being late.
std::string run_helper_program(std::string_view name, std::vector<std::string> arguments,
                               std::string_view input, std::chrono::milliseconds patience);

}  // namespace embercl
