// The shapes that a model's inputs may have, within the ranges that the user gave.
#pragma once

#include <string>
#include <vector>

#include "tools/command/library.hpp"

namespace embercl::command {

// Whether some axis may have several extents.
bool has_range(const ShapeRanges& ranges);
// Of the inputs that have only one.
InputShapes exact_shapes(const ShapeRanges& ranges);

// By input name, a [least, most] for each axis.
Json describe_ranges(const ShapeRanges& ranges);

class ShapeSpace {
 public:
  // `ports` are the inputs in an inspection.
  ShapeSpace(Json ports, const ShapeRanges& given);

  const Json& ports() const { return ports_; }
  bool is_open() const;

  // A few shapes of which a model is likely to take one, the cheapest first.
  std::vector<InputShapes> guesses() const;
  // Every combination of extents a factor of four apart, with both ends of each given range. An
  // extent without a range is 1.
  std::vector<InputShapes> grid() const;

 private:
  // Axes that have the same extent.
  struct Extent {
    embercl_extent_range range;
    bool is_given = false;
    bool is_outermost = true;
  };

  // `values` has one for each extent.
  InputShapes shapes_at(const std::vector<int64_t>& values) const;

  Json ports_;
  std::vector<Extent> extents_;
  std::vector<std::vector<size_t>> axes_;  // For each port, the extent of each axis.
};

// The shapes to add between two sets, so that no input grows or shrinks more than fourfold from one
// to the next. None if their ranks differ.
std::vector<InputShapes> shapes_between(const InputShapes& first, const InputShapes& last);

}  // namespace embercl::command
