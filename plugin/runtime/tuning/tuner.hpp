// Finds the fastest kernel variant for each problem of a model, by trying them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugin/runtime/execution/model.hpp"

namespace embercl {

struct CandidateResult {
  std::string variant;
  size_t launches = 0;  // In the whole plan, as a problem may occur many times.
  double seconds = 0;   // Of those launches together.
  std::string error;    // Why it is unfit. Empty if it ran and its result was right.
};

struct ProblemResult {
  std::string problem;
  std::vector<CandidateResult> candidates;  // The first is the built-in default.
  std::string chosen;
};

struct TuningResult {
  std::vector<ProblemResult> problems;  // Those with several candidates, in the plan's order.
  double seconds_before = 0;            // One run without host copies, with the defaults.
  double seconds_after = 0;             // And with the chosen variants.
  std::string file;                     // Where the choices went. Empty without a cache to write.
};

// `inputs` are in host memory. The model itself is not changed: later ones find the file.
TuningResult tune(const LoadedModel& model, std::span<const Tensor> inputs);

}  // namespace embercl
