#include "kernel_selector/writer/addressing.hpp"

#include <algorithm>

namespace embercl {

Addressing::Addressing(std::string prefix, const Extents& shape, std::vector<View> views,
                       const std::vector<int>& group_ranks)
    : prefix_(std::move(prefix)), views_(std::move(views)) {
  int axis = 0;
  for (size_t group = 0; group < group_ranks.size(); ++group) {
    // Starts as an axis of extent 1, which merges with anything.
    axes_.push_back({group, 1, Extents(views_.size(), 0)});
    for (const int end = axis + group_ranks[group]; axis < end; ++axis) {
      if (same(shape[axis], 1)) continue;
      Axis next{group, shape[axis]};
      for (const View& view : views_) next.strides.push_back(view.strides[axis]);
      const auto continues = [&](Extent outer, Extent inner) {
        return same(outer, inner * next.extent);
      };
      if (const Axis& last = axes_.back();
          same(last.extent, 1) || std::ranges::equal(last.strides, next.strides, continues)) {
        next.extent *= last.extent;
        axes_.pop_back();
      }
      axes_.push_back(std::move(next));
    }
  }
}

bool Addressing::is_vector(size_t view, int width) const {
  const auto aligned = [&](const Axis& axis) { return divides(width, axis.strides[view]); };
  return same(inner_stride(view), 1) && divides(width, inner_extent()) &&
         divides(width, views_[view].offset) &&
         std::all_of(axes_.begin(), axes_.end() - 1, aligned);
}

bool Addressing::moves(size_t view, size_t axis) const {
  // An axis of extent 1 counts as moving, so that its kernel also serves greater extents.
  return same(axes_[axis].extent, 1) || !same(axes_[axis].strides[view], 0);
}

std::string Addressing::stride_name(size_t view, size_t axis) const {
  return sprint("{}{}_stride{}", prefix_, view, axis);
}

void Addressing::pass_arguments(KernelWriter& kernel) const {
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (!starts_group(axis))
      kernel.divisor(sprint("{}_extent{}", prefix_, axis), axes_[axis].extent);
    for (size_t view = 0; view < views_.size(); ++view) {
      if (!moves(view, axis)) continue;
      kernel.integer(stride_name(view, axis),
                     views_[view].buffer == zero_buffer ? 0 : axes_[axis].strides[view]);
    }
  }
}

std::string Addressing::coordinate_parameters() const {
  return "int c" + join(all_axes(int(axes_.back().group) + 1), ", int c");
}

std::string Addressing::coordinate_arguments() const {
  return "c" + join(all_axes(int(axes_.back().group) + 1), ", c");
}

std::string Addressing::split_coordinates() const {
  std::string code;
  for (size_t axis = axes_.size(); axis-- > 0;) {
    const size_t group = axes_[axis].group;
    code += starts_group(axis) ? sprint("  const int i{} = c{};\n", axis, group)
                               : sprint("  const int i{} = TAKE_REMAINDER(c{}, {}_extent{});\n",
                                        axis, group, prefix_, axis);
  }
  return code;
}

std::string Addressing::offset(size_t view) const {
  std::vector<std::string> products;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (moves(view, axis)) products.push_back(sprint("i{} * {}", axis, stride_name(view, axis)));
  }
  return products.empty() ? "0" : sprint("({})", join(products, " + "));
}

void write_batch_offsets(KernelWriter& kernel, const std::vector<std::string>& names,
                         const std::vector<View>& views, int rank) {
  const Addressing addressing("batch", views.front().shape, views, {rank});
  addressing.pass_arguments(kernel);
  for (size_t view = 0; view < views.size(); ++view) {
    kernel.append(sprint("INLINE int {}_batch_offset(int c0, PARAMETERS) {{\n{}  return {};\n}}\n",
                         names[view], addressing.split_coordinates(), addressing.offset(view)));
  }
}

}  // namespace embercl
