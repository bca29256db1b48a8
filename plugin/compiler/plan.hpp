// What the runtime does for all the input shapes that meet some guards. It needs no device.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernel_selector/families/menu.hpp"
#include "kernel_selector/primitives/size_program.hpp"
#include "kernel_selector/writer/dispatch.hpp"
#include "kernel_selector/writer/kernel_source.hpp"
#include "plugin/graph/tensor.hpp"
#include "plugin/ops/builder.hpp"

namespace embercl {

enum class Space {
  input,   // Block i holds input i, dense and in the model's type. Only read.
  output,  // Block i receives output i, likewise.
  weight,  // Written by the weight plan, then read by all plans of the model.
  arena,   // Block i is `Plan::arena[i]`. The plans of one request share the memory.
  state,   // One block per plan and request, which starts as `Plan::state`.
  status,  // One block of `Plan::status_bytes`, which starts as zeros and is read after each run.
};

struct Location {
  Space space = Space::arena;
  uint32_t block = 0;
  Size offset;  // In bytes.
};

// How often a step must run, from the rarest on. Each also runs when the arena has lost its result.
enum class Repeat { once, each_shape, each_run };

// What the launches of one selection compute, for people and tools.
struct Work {
  std::vector<std::string> nodes;    // The graph's nodes, described.
  std::shared_ptr<const Menu> menu;  // Null where there is one variant,
  std::string variant;               // which is this.
  Sizes problem;
  Size choice;
  Sizes flops;  // Their product.
  Size bytes;
};

// All launches have one dimension.
struct Launch {
  size_t kernel = 0;  // An index into `Plan::kernels`.
  Size groups;        // It is left out at the shapes where this is 0.
  size_t group_size = 0;
  std::vector<Location> tensors;  // Where a block is empty or unused, any buffer will do.
  Sizes words;
  size_t anchors = 0;
  Repeat repeat = Repeat::each_run;
  std::shared_ptr<const Work> work = std::make_shared<const Work>();
  std::optional<size_t> copies_to;  // An output. There is nothing to do while that is in place.

  // `in_place` has an element for each output, or none.
  bool is_needless(const std::vector<bool>& in_place) const {
    return copies_to && *copies_to < in_place.size() && in_place[*copies_to];
  }
};

// Found only in a weight plan.
struct Upload {
  Tensor source;
  Location destination;
};

// A tensor that the host writes for each shape, or as `OpenTable::follows_run` says.
struct Table {
  Sizes arguments;
  TableWriter write;
  Size bytes;
  Location destination;
  bool follows_run = false;

  void write_to(std::vector<std::byte>& memory, SizeValues values, RunStamp run = {}) const {
    memory.resize(bytes.at(values));
    if (follows_run) {
      write(std::array{int64_t(run.entropy), int64_t(run.number)}, memory.data());
    } else {
      write(sizes_at(arguments, values), memory.data());
    }
  }
};

using Step = std::variant<Launch, Upload, Table>;

struct ArenaTensor {
  Size bytes;
  size_t first_use = 0;
  size_t last_use = 0;  // Inclusive. Tensors whose uses do not overlap may share memory.
};

struct PlanInput {
  bool on_device = true;  // False when no kernel reads it.
};

// An output that is an input with rows appended, so the two may be the same memory. A run then uses
// only the start of each of its equal segments, and running it again changes nothing.
struct InPlace {
  size_t input = 0;
  Size segments;
  Size live_bytes;  // Of each.
};

struct PlanOutput {
  DataType type = DataType::undefined;
  Sizes shape;
  // Where it follows from shapes alone, no kernel writes it. One of these has its elements.
  std::optional<Tensor> known;
  std::optional<Table> table;
  std::optional<InPlace> in_place;

  bool on_device() const { return !known && !table; }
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

static_assert(sizeof(WatchReport) == watch_words * sizeof(int32_t));

constexpr size_t watch_offset(size_t watch) {
  return sizeof(int32_t) + watch * sizeof(WatchReport);
}

struct Plan {
  SizeProgram sizes;             // Its variables are those of a PlanKey.
  std::vector<int64_t> example;  // What that gives for the shapes that the plan was made from.

  std::vector<KernelSource> kernels;  // Each once. Any of its shapes needs only some.
  std::vector<Step> steps;            // For one in-order queue.
  std::vector<PlanInput> inputs;
  std::vector<PlanOutput> outputs;
  std::vector<ArenaTensor> arena;
  int64_t max_block_bytes = std::numeric_limits<int64_t>::max();  // Of a buffer that those share.
  std::vector<uint64_t> weight_blocks;  // Sizes in bytes. Only a weight plan has them.
  bool has_halves = false;              // Whether any kernel reads or writes them.

  // Small tensors computed on the host, and counters that every whole run leaves as it found them.
  std::vector<std::byte> state;
  // When there are any, the status starts with an int32. A kernel that meets a bad value, such
  // as an index out of range, sets it to i + 1, and the run must then fail with `faults[i]`.
  std::vector<std::string> faults;
  // A WatchReport for each follows that int32.
  std::vector<Watch> watches;

  size_t status_bytes() const {
    return faults.empty() && watches.empty() ? 0 : watch_offset(watches.size());
  }
};

}  // namespace embercl
