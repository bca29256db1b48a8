// A plan's launches with their arguments set, ready to enqueue.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plugin/compiler/memory_planner.hpp"
#include "plugin/runtime/device/memory.hpp"
#include "plugin/runtime/drivers/driver.hpp"
#include "plugin/runtime/execution/executable.hpp"

namespace embercl {

// The blocks of each space but `state`.
struct Placements {
  std::vector<Placement> input;
  std::vector<Placement> output;
  std::vector<Placement> weight;
  std::vector<Placement> arena;
  const MemoryLayout* arena_layout = nullptr;  // Of the plan's tensors in the last.
  Placement status;
  std::vector<bool> in_place;  // For each output, whether it has its input's memory.

  // Its buffer is null when the block is empty or unused.
  Placement find(const Location& location, SizeValues values) const;
};

// Has a kernel object for each launch, and the plan's state block. An argument is set again only
// when it has changed, and just before its launch, while the device works on those before. For one
// thread at a time.
class BoundPlan {
 public:
  // The context and the placements must outlast it. With `is_eager` it makes the objects of all
  // kernels that are built, and otherwise each when a shape first needs it.
  BoundPlan(std::shared_ptr<Executable> executable, const SharedContext& context,
            const Placements& placements, bool is_eager);

  const Executable& executable() const { return *executable_; }
  const Plan& plan() const { return executable_->plan(); }
  SizeValues values() const { return values_; }
  const std::vector<bool>& in_place() const { return in_place_; }

  // Takes the sizes of the next runs. False, and of no use, while they need a kernel that is not
  // built.
  [[nodiscard]] bool resize(SizeValues values);
  // Call when an input or an output has moved, or has another `Placement::serial`.
  void note_new_ports();
  // Call when any other buffer of the placements was replaced, or the arena's tensors have moved.
  void note_new_memory() {
    ++memory_version_;
    ++version_;
  }

  // The next `enqueue` is of this run, and any after it repeat that.
  void begin_run(RunStamp run) {
    run_ = run;
    is_new_run_ = true;
  }

  // The launches of these sizes, if one of them has yet to finish for the first time. Else none.
  std::vector<KernelLaunch> first_launches() const;
  void note_finished();

  // Does nothing, and gives no event, for an upload or for a launch of no work-groups.
  void enqueue_step(cl_command_queue queue, size_t index, cl_event* event = nullptr);
  // All steps that repeat at least so often.
  void enqueue(cl_command_queue queue, Repeat rarest = Repeat::each_run);
  std::vector<size_t> steps_of_each_run() const;

 private:
  struct OpenWord {
    Size size;
    size_t index;
  };

  struct OpenTensor {
    Location location;
    size_t index;
  };

  struct BoundStep {
    const Launch* launch = nullptr;
    size_t global_size = 0;
    uint64_t version = 0;  // These two are as of when its arguments were set.
    uint64_t memory_version = 0;
    cl::Kernel kernel;
    // What the arguments were last set to, and those of them that can change with the sizes.
    std::vector<Placement> places;
    std::vector<std::optional<cl_mem>> passed;  // For the tensors, and then the anchors.
    std::vector<uint32_t> anchor_bits;
    std::vector<PackedWords> packed;
    std::vector<OpenTensor> open_tensors;
    std::vector<OpenWord> open_words;
    std::vector<std::byte> table;

    // Returns a bit for the argument that holds the word, if it has changed.
    uint64_t set_word(size_t index, uint32_t value);
    uint64_t set_offset(size_t tensor);
  };

  bool is_large(const BoundStep& step) const { return step.global_size >= large_launch_items_; }
  bool size_steps();
  void set_all_arguments(BoundStep& step) const;
  void patch_arguments(BoundStep& step) const;
  void prefetch_arguments(const BoundStep& step) const;
  Placement place_of(const Location& location) const;
  uint64_t set_buffers(BoundStep& step) const;
  void set_packed(const BoundStep& step, uint64_t changed) const;
  template <class T>
  void set_argument(const BoundStep& step, size_t index, const T& value) const;
  void enqueue_table(cl_command_queue queue, const Table& table,
                     std::vector<std::byte>& bytes) const;
  [[noreturn]] void fail_launch(cl_int status, std::string_view verb, const Launch& launch) const;

  std::shared_ptr<Executable> executable_;
  const SharedContext* context_;
  const Driver* driver_;
  size_t large_launch_items_;
  const Placements* placements_;
  std::vector<BoundStep> steps_;
  Sizes
      groups_;  // Of each step, apart from the rest because most are 0 at any shape. A table has 1.
  std::vector<size_t> active_;  // The tables, and the launches that have work-groups.
  std::vector<int64_t> values_;
  std::vector<bool> in_place_;
  uint64_t version_ = 1;
  uint64_t memory_version_ = 1;
  bool has_first_launch_ = false;
  RunStamp run_;
  bool is_new_run_ = false;
  cl::Buffer state_;
};

}  // namespace embercl
