// What lies behind ProgramPool and ProgramLoader.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "plugin/runtime/drivers/driver.hpp"
#include "plugin/runtime/programs/program.hpp"
#include "plugin/runtime/programs/program_pool.hpp"
#include "plugin/runtime/programs/publisher.hpp"

namespace embercl {

struct ProgramPool::State {
  State(std::function<cl::Context()> context, const cl::Device& device)
      : driver(std::move(context), device), publisher(driver) {}

  // `code` is a program's or, for a bundle, one of its kernels'. Null if it is not in memory.
  std::shared_ptr<Program> find(const Digest& code) {
    const std::lock_guard lock(mutex);
    const auto found = programs.find(code);
    return found == programs.end() ? nullptr : found->second;
  }
  void remember(const Digest& code, const std::shared_ptr<Program>& program) {
    const std::lock_guard lock(mutex);
    programs[code] = program;
  }

  const Driver driver;
  std::mutex build_mutex;  // Held to build from source, so that no two threads build one kernel.
  std::mutex mutex;
  std::map<Digest, std::shared_ptr<Program>> programs;
  Publisher publisher;
};

struct ProgramLoader::State {
  std::shared_ptr<const CacheClient> cache;
  BuildProgress progress;

  std::mutex mutex;  // Guards the rest.
  std::map<Digest, std::shared_ptr<Program>> by_code;
  std::map<std::string, std::shared_ptr<Program>> by_name;
  std::set<Digest> counted;
  LaunchForms launched;
  ProgramCounts counts;
};

}  // namespace embercl
