// The kernels that slide a window over each channel on its own.
#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/families/long_sums.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

// How many neighbouring pixels a work-item computes, in each variant.
constexpr std::array depthwise_spans{1, 2, 4};

// The widest run of channels that divides them evenly and can be loaded as one vector.
int channel_width(const std::vector<View>& inputs, int widest) {
  const auto suits = [&](int width) {
    return std::ranges::all_of(inputs, [&](const View& view) {
      return divides(width, view.extent(-1)) && has_aligned_rows(view, width);
    });
  };
  return suits(widest) ? widest : suits(4) ? 4 : 1;
}

// Padding lets a window have any size, so the count stops at 2^31 along two of the axes.
int64_t window_taps(const Window& window) {
  return window[0].size * std::min(window[1].size * window[2].size, int64_t{1} << 31);
}

Dispatch write_depthwise(const Depthwise& depthwise, const Primitive& primitive,
                         const Target& target, int span) {
  const View& input = primitive.inputs[0];
  const View& output = primitive.output;
  const auto& [depth, down, across] = depthwise.window;
  const int64_t group_size = group_size_for(target.device, 128);
  KernelWriter kernel("depthwise", target, group_size);
  if (span == 1) kernel.take_anchors();
  kernel.element_type(input.type);
  const int width = write_tail(kernel, primitive, input.type, {4, 1},
                               channel_width(primitive.inputs, natural_width(input.type)));
  write_window(kernel, depthwise.window, input, output);
  kernel.define("SPAN", span);
  kernel.define("SIZE_X", across.size);
  kernel.define("STRIDE_X", span == 1 ? 1 : across.stride);
  kernel.define("UNROLLED_ROWS", down.size <= 3 && !target.device.is_cpu ? down.size : 0);
  kernel.input("input", input);
  kernel.input("weights", primitive.inputs[1]);
  kernel.integer("channels", input.extent(-1));
  kernel.divisor("channel_runs", input.extent(-1) / width);
  const Extent row_spans = ceil_div(output.extent(-2), span);
  kernel.divisor("row_spans", row_spans);
  const Extent items = output.count() / output.extent(-2) / width * row_spans;
  kernel.integer("items", items);
  write_sums(kernel, input.type, is_long_sum(target.device, window_taps(depthwise.window)));
  kernel.include("depthwise.cl");
  return kernel.finish(ceil_div(items, group_size));
}

}  // namespace

void write_window(KernelWriter& kernel, const Window& window, const View& input,
                  const View& output) {
  const bool is_volume = is_long(input.extent(-4)) || is_long(output.extent(-4)) ||
                         window[0].size > 1 || !same(window[0].pad_begin, 0);
  const bool is_spread =
      std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.spread > 1; });
  kernel.define("VOLUME", is_volume);
  kernel.define("SPREAD", is_spread);
  kernel.integer("image_pitch", input.stride(-5));
  for (int axis = is_volume ? 0 : 1; axis < 3; ++axis) {
    const char letter = "zyx"[axis];
    const WindowAxis& along = window[axis];
    kernel.integer(sprint("input_{}", letter), input.extent(axis - 4));
    kernel.integer(sprint("pitch_{}", letter), input.stride(axis - 4));
    kernel.divisor(sprint("output_{}", letter), output.extent(axis - 4));
    kernel.divisor(sprint("size_{}", letter), along.size);
    kernel.integer(sprint("stride_{}", letter), along.stride);
    kernel.integer(sprint("dilation_{}", letter), along.dilation);
    kernel.integer(sprint("pad_{}", letter), along.pad_begin);
    kernel.integer(sprint("pad_end_{}", letter), along.pad_end);
    if (is_spread) kernel.divisor(sprint("spread_{}", letter), along.spread);
  }
  kernel.include("window.cl");
}

Selection select_for(const Pool& pool, const Primitive& primitive, const Target& target) {
  const View& input = primitive.inputs[0];
  const int64_t group_size = group_size_for(target.device, 128);
  KernelWriter kernel("pool", target, group_size);
  kernel.element_type(input.type);
  const int width = write_tail(kernel, primitive, input.type, {4, 1},
                               channel_width(primitive.inputs, natural_width(input.type)));
  write_window(kernel, pool.window, input, primitive.output);
  kernel.define("POOL_KIND", int(pool.kind));
  kernel.scalar("lowest", lowest_value(input.type), input.type);
  kernel.input("input", input);
  kernel.integer("channel_pitch", input.stride(-1));
  kernel.divisor("channel_runs", input.extent(-1) / width);
  const Extent runs = primitive.output.count() / width;
  kernel.integer("runs", runs);
  const int64_t taps = window_taps(pool.window);
  const bool is_wide = is_long_sum(target.device, taps);
  kernel.define("WIDE", is_wide);
  if (!is_wide) kernel.integer("taps", taps);
  write_sums(kernel, input.type, is_wide);
  kernel.include("pool.cl");
  return {.dispatches = {kernel.finish(ceil_div(runs, group_size))},
          .variant = "pool",
          .flops = {primitive.output.count(), taps}};
}

Selection select_for(const Depthwise& depthwise, const Primitive& primitive, const Target& target) {
  const View& output = primitive.output;
  const auto& [depth, down, across] = depthwise.window;

  // A work-item that computes several neighbours loads their shared columns once, but leaves fewer
  // work-items to hide the latency of small layers.
  const bool can_share = across.dilation == 1 && across.stride <= 2 && across.size <= 7;
  Menu menu{sprint("depthwise {} output={{}}x{{}}x{{}}x{{}}x{{}} window={}x{} stride={}",
                   type_name(primitive.inputs[0].type), down.size, across.size, across.stride)};
  for (const int span : std::span(depthwise_spans).first(can_share ? depthwise_spans.size() : 1))
    menu.variants.push_back(
        {sprint("depthwise_{}", span), span == 1 || (span == 2 && across.stride == 1)});
  menu.cost = [large = target.device.compute_units * profile_of(target.device).large_depthwise](
                  size_t index, std::span<const int64_t> sizes) {
    const int64_t count = std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
    return count >= large ? -double(index) : double(index);
  };
  Selection selection{.choice = choose(std::move(menu), output.shape, target.tuning),
                      .flops = {2 * output.count(), window_taps(depthwise.window)}};
  for (size_t i = 0; i < selection.choice.is_possible.size(); ++i) {
    if (!selection.choice.is_possible[i]) continue;
    selection.dispatches.push_back(
        write_depthwise(depthwise, primitive, target, depthwise_spans[i]));
    selection.dispatches.back().groups *= selection.choice.is(i);
  }
  return selection;
}

}  // namespace embercl
