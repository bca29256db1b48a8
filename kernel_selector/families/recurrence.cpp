// The kernel of recurrent layers. A step must read all of the state's weights, and one compute unit
// would take 10 us for those of 256 units. So a team of work-groups keeps them in its registers.
#include <algorithm>
#include <array>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

// How many weights a work-item keeps, where it is known to have 255 registers and where not.
constexpr int64_t held_with_known_registers = 128;
constexpr int64_t held_elsewhere = 48;
// For how many units, of all rows, a work-item has the registers besides.
constexpr int64_t most_own_units = 4;
// Of a partial sum, where nothing else decides.
constexpr int64_t lone_span = 256;
// How often a work-item looks for the sums of its team. On NVIDIA's GPUs that outlasts the kernels
// of other requests, which may keep a member from starting.
constexpr int patience_on_nvidia = 4096;
constexpr int patience_elsewhere = 64;

// Estimates, in clock cycles of a step.
constexpr double step_cycles = 400;
constexpr double board_cycles = 900;
constexpr double own_unit_cycles = 200;
constexpr double multiply_adds_in_cycle = 128;
constexpr double weights_read_in_cycle = 12;

// As recurrence_product.cl names them.
struct StepDivision {
  bool in_team = false;
  bool holds = false;
  int64_t rows = 1;
  int64_t members = 1;
  int64_t share = 0;
  int64_t parts = 0;
  int64_t span = 0;

  int64_t state_floats() const { return 2 * rows * parts * span; }
  int64_t local_bytes(int64_t gates) const {
    return 4 * (state_floats() + (in_team ? parts * rows * gates * share : 1));
  }
};

StepDivision lone_division(int64_t units) {
  const int64_t parts = ceil_div(units, lone_span);
  return {.share = units, .parts = parts, .span = round_up(ceil_div(units, parts), 4)};
}

// With the fewest members that hold the weights, or else with one for each compute unit.
std::optional<StepDivision> team_division(int64_t units, int64_t gates, int64_t group_size,
                                          const DeviceFacts& device) {
  const int64_t held =
      profile_of(device).registers > 0 ? held_with_known_registers : held_elsewhere;
  const int64_t longest_span = held / gates / 4 * 4;
  const int64_t widest_share = std::max<int64_t>(group_size / ceil_div(units, longest_span), 1);
  StepDivision team{.in_team = true};
  team.share = ceil_div(units, std::min(ceil_div(units, widest_share), device.compute_units));
  if (team.share > group_size) return std::nullopt;
  team.members = ceil_div(units, team.share);
  team.span = round_up(ceil_div(units, group_size / team.share), 4);
  team.parts = ceil_div(units, team.span);
  team.holds = team.span <= longest_span;
  return team;
}

class RecurrenceSelector {
 public:
  RecurrenceSelector(const Recurrence& recurrence, const Primitive& primitive, const Target& target)
      : recurrence_(recurrence),
        primitive_(primitive),
        target_(target),
        given_(primitive.inputs[0]),
        units_(pin(primitive.output.extent(-1))),
        directions_(pin(given_.shape[2])),
        group_size_(target.device.is_cpu ? 1 : group_size_for(target.device)),
        own_(ceil_div(units_, group_size_)) {}

  Selection run() {
    Selection selection{.choice = choose(menu(), {given_.shape[1]}, target_.tuning),
                        .flops = {2 * units_, given_.count()}};
    for (size_t i = 0; i < divisions_.size(); ++i) {
      if (selection.choice.is_possible[i])
        add_launches(divisions_[i], selection.choice.is(i), selection);
    }
    return selection;
  }

 private:
  bool fits_locally(const StepDivision& division) const {
    return division.local_bytes(recurrence_.gates()) <= target_.device.local_memory_bytes;
  }

  void add_variants(Menu& menu, StepDivision division, bool is_default) {
    const auto add = [&](int64_t rows) {
      division.rows = rows;
      // The plainest variant runs any size, with its state in global memory if need be.
      if (!fits_locally(division) && (division.in_team || rows > 1)) return;
      divisions_.push_back(division);
      menu.variants.push_back(
          {sprint("{}_{}", division.in_team ? "team" : "alone", rows), is_default});
    };
    add(1);
    if (!target_.device.is_cpu && most_own_units / own_ > 1) add(most_own_units / own_);
  }

  Menu menu() {
    const DeviceFacts& device = target_.device;
    const int64_t gates = recurrence_.gates();
    Menu menu{.problem = sprint("recurrence {} gates={} units={} directions={} batch={{}}",
                                type_name(primitive_.inputs[1].type), gates, units_, directions_)};
    const std::optional<StepDivision> team =
        device.is_cpu ? std::nullopt : team_division(units_, gates, group_size_, device);
    // Members gain only if they run at the same time. Not every driver counts as compute units
    // what can hold a work-group each.
    if (team && (team->members == 1 || 4 * given_.count() <= device.max_allocation_bytes))
      add_variants(menu, *team, team->members == 1 || device.nvidia_sm > 0);
    add_variants(menu, lone_division(units_),
                 std::ranges::none_of(menu.variants, &Menu::Variant::is_default));
    menu.cost = [divisions = divisions_, gates, own = own_, units = units_,
                 directions = directions_,
                 compute_units = device.compute_units](size_t index, std::span<const int64_t> at) {
      const StepDivision& it = divisions[index];
      const auto weights = double(units * gates * it.share);
      const double step = step_cycles + (it.members > 1 ? board_cycles : 0) +
                          double(it.rows * own) * own_unit_cycles +
                          std::max(weights * double(it.rows) / multiply_adds_in_cycle,
                                   it.holds ? 0 : weights / weights_read_in_cycle);
      const int64_t jobs = directions * ceil_div(at[0], it.rows);
      return std::optional(step * double(ceil_div(jobs, compute_units / it.members)));
    };
    return menu;
  }

  void write_cell(KernelWriter& kernel) const {
    using enum Recurrence::Cell;
    const std::vector<View>& inputs = primitive_.inputs;
    write_source(kernel, load(given_), given_.shape, {1, 1, 1, 1}, 1, "given");
    write_source(kernel, load(inputs[2]), inputs[2].shape, {1}, 1, "length");
    write_source(kernel, cast(load(inputs[3]), DataType::f32), inputs[3].shape, {1, 1, 1, 1}, 1,
                 "first");
    write_source(kernel, cast(load(inputs[4]), DataType::f32), inputs[4].shape, {1, 1, 1}, 1,
                 "own");
    write_tail(kernel, primitive_, DataType::f32, {1, 1, 1, 1}, 1);
    const std::vector<std::vector<Expr>>& sets = recurrence_.activations;
    for (size_t set = 0; set < sets.size(); ++set) {
      for (size_t i = 0; i < sets[set].size(); ++i)
        write_source(kernel, sets[set][i], {}, {0}, 1, sprint("{}_set{}", "fgh"[i], set));
    }
    const auto call = [](int set) {
      return sprint("name##_set{}_compute(&x, &y, 0, ARGUMENTS)", set);
    };
    kernel.define("ACTIVATE(name)", sets.size() == 1
                                        ? call(0)
                                        : sprint("direction == 0 ? {} : {}", call(0), call(1)));
    kernel.define("GATES", recurrence_.gates());
    kernel.define("STATES", recurrence_.states());
    kernel.define("RESETS_FIRST", recurrence_.cell == gru);
    kernel.define("COUPLED", recurrence_.cell == lstm_coupled);
    kernel.define("PEEPS", recurrence_.has_peepholes);
  }

  void add_launches(const StepDivision& division, Extent is_chosen, Selection& selection) const {
    const DeviceFacts& device = target_.device;
    const View& weights = primitive_.inputs[1];
    const bool is_local = fits_locally(division);
    const Extent jobs = directions_ * ceil_div(given_.shape[1], division.rows);
    // A team that had to wait for a compute unit would start without some of its members.
    const Extent teams = division.members == 1 && is_local
                             ? jobs
                             : lesser(jobs, device.compute_units / division.members);
    KernelWriter kernel("recurrence", target_, group_size_);
    kernel.element_type(weights.type);
    write_cell(kernel);
    kernel.define("UNITS", units_);
    kernel.define("OWN", own_);
    kernel.define("ROWS", division.rows);
    kernel.define("IN_TEAM", division.in_team);
    kernel.define("HOLDS", division.holds);
    kernel.define("MEMBERS", division.members);
    kernel.define("SHARE", division.share);
    kernel.define("PARTS", division.parts);
    kernel.define("SPAN", division.span);
    kernel.define("PITCH", division.parts * division.span);
    kernel.define("PATIENCE", device.nvidia_sm > 0 ? patience_on_nvidia : patience_elsewhere);
    kernel.define("STATE_IS_LOCAL", is_local);
    kernel.define("STATE_SPACE", is_local ? "__local" : "volatile __global");
    kernel.define("TERM_STRIDE", pin(weights.strides[0]));
    kernel.define("DIRECTION_STRIDE", pin(weights.strides[1]));
    kernel.input("weights", weights);
    kernel.integer("steps", given_.shape[0]);
    kernel.integer("batch", given_.shape[1]);
    kernel.integer("directions", directions_);
    kernel.integer("reverse", int(recurrence_.reverse));
    kernel.word("teams", teams);
    kernel.include("recurrence_product.cl");
    kernel.include("recurrence.cl");

    const auto launch = [&](const KernelWriter& written, Extent groups) {
      selection.dispatches.push_back(written.finish(groups * is_chosen));
      selection.dispatches.back().kernel.small = !division.holds;
    };
    Extent scratch_floats = 0;
    if (!is_local) {
      kernel.output("spilled", {scratch_buffer, DataType::f32});
      scratch_floats = teams * division.state_floats();
    }
    if (division.members > 1) {
      kernel.output("board", {scratch_buffer, DataType::u32});
      scratch_floats = given_.count();
      KernelWriter clearing = kernel;
      clearing.word("is_clearing", 1);
      launch(clearing, device.compute_units);
      kernel.word("is_clearing", 0);
    }
    launch(kernel, teams * division.members);
    selection.scratch_bytes += 4 * scratch_floats * is_chosen;
  }

  const Recurrence& recurrence_;
  const Primitive& primitive_;
  const Target& target_;
  const View& given_;
  int64_t units_;
  int64_t directions_;
  int64_t group_size_;
  int64_t own_;
  std::vector<StepDivision> divisions_;  // Of each variant on the menu.
};

}  // namespace

Selection select_for(const Recurrence& recurrence, const Primitive& primitive,
                     const Target& target) {
  return RecurrenceSelector(recurrence, primitive, target).run();
}

}  // namespace embercl
