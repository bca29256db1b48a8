#include "plugin/runtime/execution/run_status.hpp"

#include <cstring>

namespace embercl {

void UnfitHalves::widen(Target& target, const Log& log) const {
  const size_t before = target.kept_in_f32.size();
  target.kept_in_f32.insert(origins_.begin(), origins_.end());
  if (target.kept_in_f32.size() == before) return;
  log.write(before == 0 ? LogLevel::warning : LogLevel::info,
            sprint("{}. That part of the model runs in f32 from now on", what()));
}

void RunStatus::enqueue_reset(cl_command_queue queue, Placement block) {
  if (zeros_.empty()) return;
  check_cl(clEnqueueWriteBuffer(queue, block.buffer, CL_FALSE, block.offset, zeros_.size(),
                                zeros_.data(), 0, nullptr, nullptr),
           "reset the run's status");
  before_.assign(plan_->watches.size(), {});
}

void RunStatus::check(const std::byte* bytes, ErrorKind kind) {
  if (zeros_.empty()) return;
  const Plan& plan = *plan_;
  std::string message;
  std::vector<int32_t> origins;
  for (size_t i = 0; i < plan.watches.size(); ++i) {
    WatchReport report;
    std::memcpy(&report, bytes + watch_offset(i), sizeof(report));
    const bool underflows =
        report.tiny_runs != before_[i].tiny_runs && report.normal_runs == before_[i].normal_runs;
    before_[i] = report;
    if (report.overflow == 0 && !underflows) continue;
    const Watch& watch = plan.watches[i];
    if (origins.empty()) {
      message =
          report.overflow != 0
              ? sprint("{}: a value of {:g} is too large for a half", watch.node, report.overflow)
              : sprint("{}: its values are too small for halves", watch.node);
    }
    origins.insert(origins.end(), watch.origins.begin(), watch.origins.end());
  }
  // A fault may be their doing.
  if (!origins.empty()) throw UnfitHalves(message, std::move(origins));

  int32_t fault = 0;
  std::memcpy(&fault, bytes, sizeof(fault));
  if (fault != 0) throw Error(kind, plan.faults.at(fault - 1));
}

}  // namespace embercl
