// Runs the stages that come before a model's last part.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/os/exit_hook.hpp"
#include "plugin/runtime/execution/loaded_model.hpp"
#include "plugin/runtime/execution/sequence_nodes.hpp"

namespace embercl {

// Each part has a request of its own, and the host waits for it before the next stage. What they
// gave stays until the next run. For one thread at a time, but for `cancel`.
class StageRunner {
 public:
  // The model has earlier stages, and must outlive it.
  explicit StageRunner(const LoadedModel& model);
  ~StageRunner();

  // `inputs` are those that a caller sees. The first borrows them, and the second copies them and
  // runs on another thread, until `finish`.
  void run(std::vector<StagedTensor> inputs);
  void begin(std::vector<StagedTensor> inputs);
  bool is_finished() const;
  void finish();

  // Ends the present run with an error, before its next stage. So does a flag that is set.
  void cancel() { is_cancelled_ = true; }
  void watch(const volatile bool* flag) { watched_ = flag; }

  // The rest are about the last run, which passed.
  const std::vector<StagedTensor>& inputs() const { return inputs_; }
  // The model's staged input `index`, which is input `port` of all.
  const Tensor& result(size_t index) const { return results_[index].tensor; }
  PlacedInput place_result(size_t index, size_t port);

  // The requests that it used, each with the number of times.
  std::vector<std::pair<Request*, size_t>> used_requests();
  uint64_t device_bytes() const;

 private:
  struct PartRun {
    std::optional<Request> request;
    std::vector<DeviceHeap::HostUse> uses;
    std::vector<StagedValue> ports;  // Those of its last run, so that it can be replayed.
    size_t runs = 0;
  };
  using Values = std::vector<StagedValue>;

  void run_prelude();
  Values run_routine(const Routine& routine, Values inputs);
  Values run_stage(const Stage& stage, Values inputs);
  Values run_part(size_t index, Values inputs);
  Values run_loop(const Stage& loop, Values inputs);
  StagedTensor stack(std::span<const StagedTensor> rounds, const Value& declared);
  Values values_of(std::span<const ValueId> ids) const;
  void check_not_cancelled() const;

  const LoadedModel& model_;
  const EarlierStages& stages_;
  StagedMemory memory_;
  std::vector<PartRun> parts_;
  std::vector<size_t> used_parts_;
  Values values_;  // By their numbers in the whole graph.
  std::vector<StagedTensor> inputs_;
  std::vector<StagedTensor> results_;
  std::atomic<bool> is_cancelled_ = false;
  const volatile bool* watched_ = nullptr;
  std::future<void> begun_;
  std::mutex running_;  // Held by the other thread.
  ExitHook stop_at_exit_;
};

}  // namespace embercl
