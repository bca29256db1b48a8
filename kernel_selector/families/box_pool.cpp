#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {

Selection select_for(const BoxPool& pool, const Primitive& primitive, const Target& target) {
  const View& images = primitive.inputs[0];
  const View& output = primitive.output;
  const int run = divides(4, images.extent(-1)) && has_aligned_rows(images, 4) ? 4 : 1;
  const Extent items = output.count() / run;
  const int64_t group_size = group_size_for(target.device, 128);
  KernelWriter kernel("box_pool", target, group_size);
  kernel.element_type(images.type);
  write_tail(kernel, primitive, DataType::f32, {1, 1, 1, 1}, run);
  kernel.define("RUN", run);
  kernel.define("AVERAGES", pool.kind == BoxPool::Kind::average);
  kernel.input("images", images);
  kernel.input("owners", primitive.inputs[1]);
  kernel.input("boxes", primitive.inputs[2]);
  kernel.integer("image_count", images.shape[0]);
  kernel.integer("height", images.shape[1]);
  kernel.integer("width", images.shape[2]);
  kernel.integer("image_stride", images.strides[0]);
  kernel.integer("line_stride", images.strides[1]);
  kernel.integer("pixel_stride", images.strides[2]);
  kernel.integer("channel_stride", images.strides[3]);
  kernel.integer("samples", pool.samples);
  kernel.integer("items", items);
  kernel.divisor("rows", output.shape[1]);
  kernel.divisor("columns", output.shape[2]);
  kernel.divisor("runs", output.shape[3] / run);
  kernel.include("exact_math.cl");
  kernel.include("box_pool.cl");
  return {.dispatches = {kernel.finish(ceil_div(items, group_size))}, .variant = "box_pool"};
}

}  // namespace embercl
