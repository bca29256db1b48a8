#include "kernel_selector/families/winograd.hpp"

#include <algorithm>
#include <utility>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

Extent patches_along(const View& output, int axis) { return ceil_div(output.extent(axis), 2); }

View scratch_planes(Extent rows, Extent columns, Extent offset) {
  View view = dense_view(scratch_buffer, DataType::f32, {Winograd::planes, rows, columns});
  view.offset = offset;
  return view;
}

Extent runs_of_plane(const View& view) { return view.extent(1) * (view.extent(2) / 4); }

}  // namespace

bool Winograd::suits(const Primitive& primitive) {
  const auto* convolution = primitive.as<Convolution>();
  if (convolution == nullptr || primitive.prologue) return false;
  const auto& [depth, down, across] = convolution->window;
  const auto is_three = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.spread == 1;
  };
  const View& input = primitive.inputs[0];
  return is_float(input.type) && is_three(down) && is_three(across) && depth.size == 1 &&
         same(depth.pad_begin, 0) && same(input.extent(0), 1) && same(input.extent(2), 1) &&
         same(primitive.output.extent(2), 1);
}

bool Winograd::fits(int64_t pixels, int64_t channels, int64_t columns, const DeviceFacts& device) {
  // At worst, each pixel is an image and has a patch to itself.
  const auto width = double(round_up(columns, 4));
  const double patches = double(pixels) * double(channels);
  const double products = double(pixels) * width;
  const double taps = double(channels) * width;
  return planes * std::max({patches, products, taps}) < double(INT32_MAX) &&
         planes * (patches + products + taps) * 4 <= double(device.max_allocation_bytes);
}

Winograd::Winograd(const Primitive& convolution, Extent is_chosen, const Target& target)
    : convolution_(convolution),
      is_chosen_(is_chosen),
      target_(target),
      group_size_(group_size_for(target.device, 128)) {
  const View& output = convolution.output;
  const Extent all = output.extent(1) * patches_along(output, 3) * patches_along(output, 4);
  // So that a shape which is too large for this meets none of its limits.
  const Extent patches = (all - 1) * is_chosen + 1;
  const Extent channels = convolution.inputs[0].extent(-1);
  const Extent columns = ceil_div(output.extent(-1), 4) * 4;
  taps_ = scratch_planes(channels, columns, 0);
  patches_ = scratch_planes(patches, channels, taps_.count());
  products_ = scratch_planes(patches, columns, patches_.offset + patches_.count());
}

KernelWriter Winograd::start(std::string family) const {
  const View& input = convolution_.inputs[0];
  const View& weights = convolution_.inputs[1];
  const View& output = convolution_.output;
  KernelWriter kernel(std::move(family), target_, group_size_);
  kernel.element_type(input.type);
  write_window(kernel, convolution_.as<Convolution>()->window, input, output);
  kernel.input("input", input);
  kernel.input("weights", weights);
  kernel.integer("weights_pitch", weights.stride(1));
  kernel.divisor("channel_runs", taps_.extent(1) / 4);
  kernel.divisor("column_runs", taps_.extent(2) / 4);
  kernel.divisor("patches_y", patches_along(output, 3));
  kernel.divisor("patches_x", patches_along(output, 4));
  kernel.include("winograd_loads.cl");
  return kernel;
}

Dispatch Winograd::transform_operands() const {
  KernelWriter kernel = start("winograd_operands");
  kernel.output("patches", patches_);
  kernel.output("taps", taps_);
  kernel.word("patch_items", runs_of_plane(patches_));
  kernel.word("tap_items", runs_of_plane(taps_));
  kernel.include("winograd_operands.cl");
  return kernel.finish(ceil_div(runs_of_plane(patches_) + runs_of_plane(taps_), group_size_) *
                       is_chosen_);
}

Primitive Winograd::product() const {
  return {.operation = MatMul{1},
          .inputs = {patches_, taps_},
          .tail = result(DataType::f32),
          .output = products_};
}

Dispatch Winograd::transform_outputs() const {
  KernelWriter kernel = start("winograd_outputs");
  write_tail(kernel, convolution_, convolution_.inputs[0].type, {1, 4, 1}, 4);
  kernel.input("products", products_);
  kernel.integer("columns", convolution_.output.extent(-1));
  kernel.word("items", runs_of_plane(products_));
  kernel.include("winograd_outputs.cl");
  return kernel.finish(ceil_div(runs_of_plane(products_), group_size_) * is_chosen_);
}

Extent Winograd::scratch_bytes() const {
  return (products_.offset + products_.count()) * 4 * is_chosen_;
}

}  // namespace embercl
