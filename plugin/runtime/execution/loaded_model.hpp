// What the requests of a model share: weights, programs and plans.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugin/compiler/compiler.hpp"
#include "plugin/runtime/device/memory.hpp"
#include "plugin/runtime/execution/executable.hpp"
#include "plugin/runtime/execution/model.hpp"
#include "plugin/runtime/execution/recent_table.hpp"
#include "plugin/runtime/execution/run_status.hpp"

namespace embercl {

// Any thread may call it.
class LoadedModel {
 public:
  LoadedModel(std::shared_ptr<Runtime> runtime, const Graph& graph, const ModelOptions& options);
  // The same weights, with another tuning table, and with programs cached in `store`.
  LoadedModel(const LoadedModel& other, TuningTable tuning, std::shared_ptr<Store> store);
  ~LoadedModel();

  const Runtime& runtime() const { return *runtime_; }
  const SharedContext& context() const { return *context_; }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }
  const std::vector<bool>& reads_input_values() const { return reads_input_values_; }
  const DeviceBlocks& weights() const { return weights_; }
  Target target() const;
  ModelStatistics statistics() const;

  // Plans and builds unless the table has `key`, which is `write_plan_key`'s for these inputs.
  std::shared_ptr<const Executable> executable(const std::string& key,
                                               std::span<const Tensor> inputs);

  // Makes later plans keep those values in f32, or with `wholly` all values.
  void widen(const UnfitHalves& unfit, bool wholly);
  // Changes when the plans made so far should no longer be used.
  uint64_t generation() const { return generation_; }

  // A queue that nobody else uses.
  cl::CommandQueue take_queue();

  // Work for the cache is held back from the start of a plan's first run until its result is out.
  CacheHold begin_first_run(const Plan& plan) { return programs_->begin_first_run(plan); }
  void end_first_run(CacheHold& run);
  void flush_cache();

 private:
  static constexpr size_t most_plans = 64;

  // `inputs` are those that the kernels were planned for, if any, which a cache miss then names.
  std::vector<cl::Program> programs_for(std::span<const KernelSource> kernels,
                                        std::span<const Tensor> inputs);
  void load(const Graph& graph, std::optional<std::vector<Tensor>> first_inputs, bool are_guessed);

  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<SharedContext> context_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::vector<bool> reads_input_values_;
  DeviceBlocks weights_;
  std::optional<ProgramLoader> programs_;

  mutable std::mutex mutex_;  // Guards the rest.
  Target target_;
  std::optional<Planner> planner_;
  RecentTable<std::shared_ptr<const Executable>> plans_{most_plans};
  std::atomic<uint64_t> generation_ = 0;
  ModelStatistics statistics_;
  cl::CommandQueue spare_queue_;
  CacheHold weight_run_;
};

}  // namespace embercl
