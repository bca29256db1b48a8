// Runs work in a process of its own, in which no OpenCL driver has started yet.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace embercl {

// A signal asked the process to stop. It is thrown so that temporary files get removed.
struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

// Returns the text that `work` returns, once its process has exited, and throws what it throws.
// The process is a fork, so the caller must never have started a driver or a thread itself.
std::string in_fresh_process(const std::function<std::string()>& work);

// Runs a program, found on the PATH, and gives its exit status, which is 127 if it cannot start.
// What it prints goes to standard error. The same holds for the caller as above.
int run_program(std::vector<std::string> arguments);

// Ends the process as the signal would have. Returns only if that is blocked or handled.
void stop_as_asked(const Interrupted& interruption);

}  // namespace embercl
