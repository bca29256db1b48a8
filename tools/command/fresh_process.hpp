// Runs work in a process of its own, in which no OpenCL driver has started yet.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace embercl::command {

// A signal asked the command to stop. It is thrown so that temporary files get removed.
struct Interrupted : std::runtime_error {
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

// Returns the text that `work` returns, once its process has exited, and throws what it throws.
// The process is a fork, so the caller must never have started a driver or a thread itself.
std::string in_fresh_process(const std::function<std::string()>& work);

// Points the own cache of every known driver at a folder, for this process.
void redirect_driver_caches(const std::string& folder);

}  // namespace embercl::command
