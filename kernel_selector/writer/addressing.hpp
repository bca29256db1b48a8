// Code that finds the elements of strided views from a kernel's coordinates.
#pragma once

#include <string>
#include <vector>

#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

// A kernel numbers the elements with a few coordinates c0, c1, ..., each of which runs over a group
// of consecutive axes. Axes that all the views step through evenly are merged, so the usual group
// costs one multiplication, and any other is split up again by division.
class Addressing {
 public:
  // All views have the shape. `group_ranks` says how many axes each coordinate takes, and may
  // leave out axes at the end. Arguments and variables are named after `prefix`.
  Addressing(std::string prefix, const Extents& shape, std::vector<View> views,
             const std::vector<int>& group_ranks);

  // Facts about the fastest axis of the last coordinate.
  Extent inner_extent() const { return axes_.back().extent; }
  Extent inner_stride(size_t view) const { return axes_.back().strides[view]; }
  // Whether each run of `width` elements along it is one aligned vector.
  bool is_vector(size_t view, int width) const;

  // Call once.
  void pass_arguments(KernelWriter& kernel) const;

  std::string coordinate_parameters() const;  // "int c0, int c1"
  std::string coordinate_arguments() const;   // "c0, c1"
  // Statements that must come before any `offset`.
  std::string split_coordinates() const;
  // In elements from the view's first one.
  std::string offset(size_t view) const;
  std::string inner_stride_name(size_t view) const { return stride_name(view, axes_.size() - 1); }

 private:
  struct Axis {
    size_t group;
    Extent extent;
    Extents strides;  // One for each view.
  };

  // A zero stride is structure: it is left out of the source, so loads can be shared and hoisted.
  bool moves(size_t view, size_t axis) const;
  bool starts_group(size_t axis) const {
    return axis == 0 || axes_[axis - 1].group != axes_[axis].group;
  }
  std::string stride_name(size_t view, size_t axis) const;

  std::string prefix_;
  std::vector<View> views_;
  std::vector<Axis> axes_;
};

// Defines `int <name>_batch_offset(int c0, PARAMETERS)` for each view, over its first `rank` axes.
void write_batch_offsets(KernelWriter& kernel, const std::vector<std::string>& names,
                         const std::vector<View>& views, int rank);

}  // namespace embercl
