#include "plugin/runtime/execution/weights.hpp"

#include <algorithm>
#include <tuple>

#include "base/stopwatch.hpp"

namespace embercl {
namespace {

// Below this size, gathering a tensor on the host costs less than a command of its own.
constexpr uint64_t small_upload_bytes = 64 << 10;
constexpr uint64_t largest_gap_bytes = 4 << 10;

uint64_t upload_end(const Upload& upload) {
  return upload.destination.offset + upload.source.byte_size();
}

bool can_join(const Upload& first, const Upload& second) {
  return std::max(first.source.byte_size(), second.source.byte_size()) < small_upload_bytes &&
         first.destination.space == second.destination.space &&
         first.destination.block == second.destination.block &&
         second.destination.offset >= upload_end(first) &&
         second.destination.offset - upload_end(first) <= largest_gap_bytes;
}

// Makes one upload of each run of small neighbours. It writes the gaps between them too, which is
// harmless only before the first launch.
std::vector<Upload> join_small_uploads(std::vector<Upload> uploads) {
  std::ranges::stable_sort(uploads, {}, [](const Upload& upload) {
    const auto& [space, block, offset] = upload.destination;
    return std::tuple(space, block, offset);
  });
  std::vector<Upload> joined;
  for (size_t first = 0, last = 0; first < uploads.size(); first = ++last) {
    while (last + 1 < uploads.size() && can_join(uploads[last], uploads[last + 1])) ++last;
    if (last == first) {
      joined.push_back(std::move(uploads[first]));
      continue;
    }
    const Location start = uploads[first].destination;
    std::vector<std::byte> bytes(upload_end(uploads[last]) - start.offset);
    for (size_t i = first; i <= last; ++i) {
      std::ranges::copy(uploads[i].source.bytes(),
                        bytes.data() + (uploads[i].destination.offset - start.offset));
    }
    const Shape shape{int64_t(bytes.size())};
    joined.push_back({Tensor::from_bytes(DataType::u8, shape, std::move(bytes)), start});
  }
  return joined;
}

std::launch upload_policy(const Device& device) {
  return device.quirks.leaks_for_each_writing_thread ? std::launch::deferred : std::launch::async;
}

// Host memory must outlive the copies from it, also when an error is thrown.
class FinishOnExit {
 public:
  explicit FinishOnExit(cl_command_queue queue) : queue_(queue) {}
  FinishOnExit(const FinishOnExit&) = delete;
  FinishOnExit& operator=(const FinishOnExit&) = delete;
  ~FinishOnExit() {
    if (queue_ != nullptr) clFinish(queue_);
  }

  void finish(std::string_view action) { check_cl(clFinish(std::exchange(queue_, {})), action); }

 private:
  cl_command_queue queue_;
};

}  // namespace

void touch_constants(const Graph& graph, const std::function<bool()>& stop) {
  constexpr size_t page = 4096;
  constexpr size_t stretch = 256 * page;
  for (const Value& value : graph.values) {
    if (!value.constant || value.constant->data == nullptr) continue;
    const volatile std::byte* data = value.constant->data;
    const size_t size = value.constant->byte_size();
    for (size_t offset = 0; offset < size; offset += page) {
      if (offset % stretch == 0 && stop()) return;
      [[maybe_unused]] const std::byte touched = data[offset];
    }
  }
}

WeightLoader::WeightLoader(const SharedContext& context, const Plan& plan) : context_(context) {
  std::vector<Upload> uploads;
  for (; first_launch_ < plan.steps.size(); ++first_launch_) {
    const auto* upload = std::get_if<Upload>(&plan.steps[first_launch_]);
    if (upload == nullptr) break;
    uploads.push_back(*upload);
  }
  uploads_ =
      std::async(upload_policy(context.device()), [this, uploads = std::move(uploads),
                                                   weight_blocks = plan.weight_blocks,
                                                   arena_blocks = plan.arena_blocks]() mutable {
        const Stopwatch watch;
        queue_ = context_.new_queue();
        weights_.reserve(context_, weight_blocks, true, "the weights");
        arena_.reserve(context_, arena_blocks, true, "the constants that loading works on");
        placements_ = {.weight = weights_.placements(), .arena = arena_.placements()};
        upload_all(join_small_uploads(std::move(uploads)));
        return watch.seconds();
      });
}

WeightLoader::~WeightLoader() {
  if (uploads_.valid()) uploads_.wait();
}

void WeightLoader::upload_all(const std::vector<Upload>& uploads) const {
  FinishOnExit pending(queue_());
  for (const Upload& upload : uploads) enqueue_upload(upload);
  pending.finish("upload the weights");
}

void WeightLoader::enqueue_upload(const Upload& upload) const {
  const size_t bytes = upload.source.byte_size();
  if (bytes == 0) return;
  // Straight from pageable memory: pinning it for one copy would cost more than it saves.
  const Placement place = placements_.find(upload.destination);
  check_cl(clEnqueueWriteBuffer(queue_(), place.buffer, CL_FALSE, place.offset, bytes,
                                upload.source.data, 0, nullptr, nullptr),
           "upload the weights");
}

DeviceBlocks WeightLoader::finish(std::shared_ptr<const Executable> executable) {
  BoundPlan bound(std::move(executable), context_);
  bound.place(placements_, context_);
  const Plan& plan = bound.plan();
  std::vector<std::byte> status(plan.status_bytes());
  FinishOnExit pending(queue_());
  for (size_t step = first_launch_; step < plan.steps.size(); ++step) {
    if (const auto* upload = std::get_if<Upload>(&plan.steps[step])) enqueue_upload(*upload);
    bound.enqueue_step(queue_(), step);
  }
  bound.enqueue_status_read(queue_(), status.data());
  pending.finish("prepare the weights");
  bound.check_status(status.data(), ErrorKind::invalid_model);
  return std::move(weights_);
}

}  // namespace embercl
