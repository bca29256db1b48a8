#include "plugin/compiler/plan_report.hpp"

#include <array>
#include <numeric>
#include <set>

#include "plugin/compiler/memory_planner.hpp"

namespace embercl {
namespace {

LaunchReport report_launch(const Plan& plan, const Launch& launch, SizeValues values,
                           bool counts_work) {
  const Work& work = *launch.work;
  LaunchReport report{plan.kernels[launch.kernel].name, launch.groups.at(values), launch.group_size,
                      work.nodes};
  report.variant = work.variant;
  if (work.menu) {
    const Shape sizes = sizes_at(work.problem, values);
    report.problem = work.menu->problem_at(sizes);
    report.variant = work.menu->variants.at(work.choice.at(values)).name;
    report.candidates = work.menu->candidates_at(sizes);
  }
  if (!counts_work) return report;
  report.flops = work.flops.empty() ? 0 : 1;
  for (const Size factor : work.flops) report.flops *= double(factor.at(values));
  report.bytes = double(work.bytes.at(values));
  return report;
}

std::string size_list(std::span<const Size> sizes) {
  std::vector<std::string> parts;
  for (const Size size : sizes) parts.push_back(size_formula(size));
  return sprint("[{}]", join(parts, " "));
}

std::string location_text(const Location& location) {
  constexpr std::array spaces{"input", "output", "weight", "arena", "state", "status"};
  return sprint("{}{}+{}", spaces.at(size_t(location.space)), location.block,
                size_formula(location.offset));
}

std::string launch_text(const Plan& plan, const Launch& launch) {
  std::vector<std::string> arguments;
  std::ranges::transform(launch.tensors, std::back_inserter(arguments), location_text);
  arguments.push_back(size_list(launch.words));
  return sprint("{}: {} groups of {}, {}\n  for {}\n  {}\n", plan.kernels[launch.kernel].name,
                size_formula(launch.groups), launch.group_size,
                std::array{"once", "for each shape", "in each run"}.at(size_t(launch.repeat)),
                join(launch.work->nodes), join(arguments, " "));
}

}  // namespace

void PlanReport::append(const PlanReport& later) {
  launches.insert(launches.end(), later.launches.begin(), later.launches.end());
  shape_launches.insert(shape_launches.end(), later.shape_launches.begin(),
                        later.shape_launches.end());
  kernels += later.kernels;
  arena_bytes += later.arena_bytes;
  has_halves = has_halves || later.has_halves;
}

PlanReport report_plan(const Plan& plan, SizeValues values, const std::vector<bool>& in_place) {
  PlanReport report{.has_halves = plan.has_halves};
  std::set<size_t> kernels;
  const Work* last = nullptr;
  for (const Step& step : plan.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr || launch->groups.at(values) == 0 || launch->is_needless(in_place))
      continue;
    kernels.insert(launch->kernel);
    (launch->repeat == Repeat::each_run ? report.launches : report.shape_launches)
        .push_back(report_launch(plan, *launch, values, launch->work.get() != last));
    last = launch->work.get();
  }
  report.kernels = kernels.size();
  const MemoryLayout layout = plan_memory(arena_lifetimes(plan, values), plan.max_block_bytes);
  report.arena_bytes = std::reduce(layout.blocks.begin(), layout.blocks.end());
  return report;
}

std::string plan_text(const Plan& plan) {
  std::string text = plan.sizes.text();
  for (size_t i = 0; i < plan.arena.size(); ++i)
    text += sprint("arena{}: {} bytes\n", i, size_formula(plan.arena[i].bytes));
  for (const Step& step : plan.steps) {
    if (const auto* launch = std::get_if<Launch>(&step)) text += launch_text(plan, *launch);
    if (const auto* table = std::get_if<Table>(&step)) {
      const std::string place = location_text(table->destination);
      text += table->follows_run ? sprint("the run's stamp to {}\n", place)
                                 : sprint("table of {} to {}, for each shape\n",
                                          size_list(table->arguments), place);
    }
  }
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    const PlanOutput& output = plan.outputs[i];
    text += sprint("output{}: {}{}{}\n", i, type_name(output.type), size_list(output.shape),
                   output.in_place      ? sprint(", which may be input{}", output.in_place->input)
                   : output.on_device() ? ""
                                        : " from the host");
  }
  return text;
}

}  // namespace embercl
