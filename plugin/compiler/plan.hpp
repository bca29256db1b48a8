// What the runtime does for one set of input shapes. Plain data.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernel_selector/writer/kernel_source.hpp"
#include "plugin/graph/tensor.hpp"

namespace embercl {

// Each block of each space is one OpenCL buffer.
enum class Space {
  input,   // Block i holds input i, dense and in the model's type. Only read.
  output,  // Block i receives output i, likewise.
  weight,  // Written by the weight plan, then read by all plans of the model.
  arena,   // Holds nothing between runs, so the plans of one request can share it.
  state,   // One block per plan and request, which starts as `Plan::state`.
};

struct Location {
  Space space = Space::arena;
  uint32_t block = 0;
  uint64_t offset = 0;  // In bytes.
};

// A Location is two kernel arguments: the buffer, then the offset as a ulong. Its block may be
// empty or unused, and then any buffer will do. Each other alternative is one argument.
using Argument = std::variant<Location, int32_t, PackedWords>;

// All launches have one dimension.
struct Launch {
  size_t kernel = 0;  // An index into `Plan::kernels`.
  size_t groups = 0;
  size_t group_size = 0;
  std::vector<Argument> arguments;

  // For people and tools.
  std::vector<std::string> nodes;  // The graph's nodes that it computes, described.
  std::string problem;             // The key in a tuning table.
  std::string variant;
  std::vector<std::string> candidates;  // All variants that could run the problem on this device.
  double flops = 0;
  double bytes = 0;
};

// Found only in a weight plan.
struct Upload {
  Tensor source;
  Location destination;
};

using Step = std::variant<Launch, Upload>;

struct PlanInput {
  bool on_device = true;  // False when no kernel reads it.
};

struct PlanOutput {
  DataType type = DataType::undefined;
  Shape shape;
  std::optional<Tensor> known;  // Set when it follows from shapes alone. No kernel writes it then.
};

// A store that rounds floats to halves.
struct Watch {
  std::string node;              // Described.
  std::vector<int32_t> origins;  // What `Target::kept_in_f32` needs for it to store floats.
};

// What half_watch.cl writes. The counts go on from run to run, which saves clearing them.
struct WatchReport {
  float overflow = 0;
  uint32_t tiny_runs = 0;
  uint32_t normal_runs = 0;
};

struct Plan {
  std::vector<KernelSource> kernels;  // Each once.
  std::vector<Step> steps;            // For one in-order queue.
  std::vector<PlanInput> inputs;
  std::vector<PlanOutput> outputs;
  std::vector<uint64_t> arena_blocks;   // Sizes in bytes.
  std::vector<uint64_t> weight_blocks;  // Sizes in bytes. Only a weight plan has them.

  // Small tensors computed on the host, and counters that every whole run leaves as it found them.
  std::vector<std::byte> state;
  // When there are any, `state` starts with an int32 of 0. A kernel that meets a bad value, such
  // as an index out of range, sets it to i + 1, and the run must then fail with `faults[i]`.
  std::vector<std::string> faults;
  // A WatchReport for each follows that int32.
  std::vector<Watch> watches;

  // How much of `state` the host must read after a run.
  size_t status_bytes() const {
    return faults.empty() && watches.empty()
               ? 0
               : sizeof(int32_t) + watches.size() * sizeof(WatchReport);
  }
};

}  // namespace embercl
