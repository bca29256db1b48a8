#include "plugin/runtime/device/staged_uploads.hpp"

#include <algorithm>

namespace embercl {
namespace {

constexpr uint64_t slot_bytes = 4 << 20;

}  // namespace

StagedUploads::StagedUploads(const Context& context, const cl::CommandQueue& queue)
    : queue_(queue) {
  staging_.reserve(context, queue, sent_.size() * slot_bytes);
}

void StagedUploads::enqueue(const DeviceSpan& to, const std::byte* from) {
  for (uint64_t done = 0; done < to.bytes; done += slot_bytes) {
    cl::Event& sent = sent_[next_];
    std::byte* slot = staging_.data() + next_ * slot_bytes;
    next_ = (next_ + 1) % sent_.size();
    if (sent() != nullptr) check_cl(clWaitForEvents(1, &sent()), "copy to the device");
    sent = cl::Event();
    const uint64_t bytes = std::min(slot_bytes, to.bytes - done);
    copier_.copy(slot, from + done, bytes);
    check_cl(clEnqueueWriteBuffer(queue_(), to.buffer, CL_FALSE, to.offset + done, bytes, slot, 0,
                                  nullptr, &sent()),
             "copy to the device");
    check_cl(clFlush(queue_()), "copy to the device");
  }
}

}  // namespace embercl
