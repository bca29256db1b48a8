// What a plan's kernels tell the host: a bad value, or floats that do not fit their halves.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "kernel_selector/devices/target.hpp"
#include "plugin/compiler/plan.hpp"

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

// Follows one state block from run to run.
class RunStatus {
 public:
  // `bytes` are the plan's `status_bytes` after a run. Throws UnfitHalves, or else a fault as
  // `kind`. The block is then of no more use.
  void check(const Plan& plan, const std::byte* bytes, ErrorKind kind);

 private:
  std::vector<WatchReport> before_;
};

}  // namespace embercl
