// What a plan's kernels tell the host: a bad value, or floats that do not fit their halves.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "kernel_selector/devices/target.hpp"
#include "plugin/compiler/plan.hpp"
#include "plugin/runtime/device/memory.hpp"

namespace embercl {

// The results of the run are not to be trusted.
class UnfitHalves : public Error {
 public:
  UnfitHalves(const std::string& message, std::vector<int32_t> origins)
      : Error(ErrorKind::internal, message), origins_(std::move(origins)) {}

  // Changes the target so that the next plan keeps those values in f32. It warns the first time.
  void widen(Target& target, const Log& log) const;

 private:
  std::vector<int32_t> origins_;
};

// Follows one plan's status block from run to run.
class RunStatus {
 public:
  // The plan must outlast it, and it the queue's work.
  explicit RunStatus(const Plan& plan) : plan_(&plan), zeros_(plan.status_bytes()) {}

  // Needed before the first run in a block, and after one that was not checked or did not pass.
  void enqueue_reset(cl_command_queue queue, Placement block);
  // `bytes` are those of the block after a run. Throws UnfitHalves, or else a fault as `kind`.
  void check(const std::byte* bytes, ErrorKind kind);

 private:
  const Plan* plan_;
  std::vector<std::byte> zeros_;
  std::vector<WatchReport> before_;
};

}  // namespace embercl
