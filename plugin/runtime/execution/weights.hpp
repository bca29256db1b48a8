// Runs a weight plan.
#pragma once

#include <functional>
#include <future>
#include <vector>

#include "plugin/graph/graph.hpp"
#include "plugin/runtime/execution/bound_plan.hpp"

namespace embercl {

// Reads the pages of the graph's constants, which may be mapped from a file, until `stop` says so.
// It makes use of the time in which the driver starts.
void touch_constants(const Graph& graph, const std::function<bool()>& stop);

class WeightLoader {
 public:
  // Starts, on a thread, the uploads that come before the plan's first launch. They need no
  // program. The context must outlive the loader.
  WeightLoader(const SharedContext& context, const Plan& plan);
  WeightLoader(const WeightLoader&) = delete;
  WeightLoader& operator=(const WeightLoader&) = delete;
  ~WeightLoader();

  // Waits for those, and returns how many seconds they took.
  double wait_for_uploads() { return uploads_.get(); }

  // Then runs the rest of the same plan, waits, and gives up the weights.
  DeviceBlocks finish(std::shared_ptr<Executable> executable, ProgramLoader& programs,
                      CacheHold& first_run);

  const cl::CommandQueue& queue() const { return queue_; }

 private:
  void upload_all(const std::vector<Upload>& uploads) const;

  const SharedContext& context_;
  cl::CommandQueue queue_;
  DeviceBlocks weights_;
  MemoryLayout arena_layout_;
  DeviceBlocks arena_;
  Placements placements_;
  size_t first_launch_ = 0;
  std::future<double> uploads_;
};

}  // namespace embercl
