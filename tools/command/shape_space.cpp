#include "tools/command/shape_space.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace embercl::command {
namespace {

constexpr int64_t longest_extent = std::numeric_limits<int32_t>::max();
// A tuned choice holds within a factor of two on either side.
constexpr int64_t tuning_step = 4;
// A token, a small image, a usual one, and recordings.
constexpr std::array<int64_t, 5> likely_extents{1, 32, 224, 1024, 16000};
constexpr double most_guessed_elements = 1 << 22;

bool is_exact(const ShapeRange& shape) {
  return std::ranges::all_of(shape, [](const auto& axis) { return axis.least == axis.most; });
}

void check_name(const Json& ports, const std::string& name) {
  std::vector<std::string> names;
  for (const Json& port : ports) {
    if (port.at("name") == name) return;
    names.push_back(sprint("\"{}\"", std::string(port.at("name"))));
  }
  fail(ErrorKind::invalid_argument, "the model has no input named \"{}\". It has {}", name,
       names.empty() ? "none" : join(names));
}

// With -1 for each axis where only the user gave the rank.
Json declared_axes(const Json& port, const ShapeRange* given) {
  const std::string name = port.at("name");
  const Json& shape = port.at("shape");
  if (shape.is_null() && given == nullptr) {
    throw UsageError(sprint("the model gives no shape for \"{0}\": add --shape {0}=...", name));
  }
  if (shape.is_null()) return std::vector<int64_t>(given->size(), -1);
  if (given != nullptr && given->size() != shape.size()) {
    fail(ErrorKind::invalid_argument, "the input \"{}\" has rank {}, but --shape gives it {}", name,
         shape.size(), given->size());
  }
  return shape;
}

bool is_cheap(const InputShapes::value_type& input) {
  double count = 1;
  for (const int64_t extent : input.second) count *= double(extent);
  return count <= most_guessed_elements;
}

}  // namespace

bool has_range(const ShapeRanges& ranges) { return exact_shapes(ranges).size() < ranges.size(); }

InputShapes exact_shapes(const ShapeRanges& ranges) {
  InputShapes shapes;
  for (const auto& [name, axes] : ranges) {
    if (!is_exact(axes)) continue;
    Shape& shape = shapes[name];
    for (const embercl_extent_range& axis : axes) shape.push_back(axis.least);
  }
  return shapes;
}

Json describe_ranges(const ShapeRanges& ranges) {
  Json described = Json::object();
  for (const auto& [name, axes] : ranges) {
    described[name] = Json::array();
    for (const auto [least, most] : axes) described[name].push_back({least, most});
  }
  return described;
}

ShapeSpace::ShapeSpace(Json ports, const ShapeRanges& given) : ports_(std::move(ports)) {
  for (const auto& entry : given) check_name(ports_, entry.first);
  const bool is_ranged = has_range(given);
  // As in the plugin, a name that one shape repeats stands for several extents.
  std::map<std::pair<std::string, size_t>, size_t> known;
  for (const Json& port : ports_) {
    const std::string name = port.at("name");
    const ShapeRange* ranges = given.contains(name) ? &given.at(name) : nullptr;
    std::vector<size_t>& axes = axes_.emplace_back();
    const Json shape = declared_axes(port, ranges);
    std::map<std::string, size_t> uses;
    for (const Json& declared : shape) {
      const size_t axis = axes.size();
      const embercl_extent_range range =
          ranges == nullptr ? embercl_extent_range{0, longest_extent} : (*ranges)[axis];
      const bool is_fixed = !declared.is_string() && declared >= 0;
      // Unnamed axes in the same place and with the same range are taken to be one.
      const std::string identity = declared.is_string() || is_fixed
                                       ? json_text(declared)
                                       : sprint("{} {}..{}", axis, range.least, range.most);
      const auto [found, is_new] = known.try_emplace({identity, uses[identity]++}, extents_.size());
      if (is_new) {
        extents_.push_back({is_fixed ? embercl_extent_range{declared, declared}
                                     : embercl_extent_range{0, longest_extent}});
      }
      axes.push_back(found->second);
      Extent& extent = extents_[found->second];
      extent.is_given = extent.is_given || ranges != nullptr;
      extent.is_outermost = extent.is_outermost && axis == 0;
      const embercl_extent_range common{std::max(extent.range.least, range.least),
                                        std::min(extent.range.most, range.most)};
      if (common.least <= common.most) {
        extent.range = common;
      } else if (is_ranged) {  // Exact shapes may belie a name, as a run's may.
        fail(ErrorKind::invalid_argument,
             "axis {} of the input \"{}\" is {}, which leaves it no extent in {}..{}", axis, name,
             is_fixed
                 ? identity
                 : sprint("{}, held to {}..{}", identity, extent.range.least, extent.range.most),
             range.least, range.most);
      }
    }
  }
}

bool ShapeSpace::is_open() const {
  return std::ranges::any_of(extents_,
                             [](const Extent& one) { return one.range.least < one.range.most; });
}

InputShapes ShapeSpace::shapes_at(const std::vector<int64_t>& values) const {
  InputShapes shapes;
  for (size_t port = 0; port < axes_.size(); ++port) {
    Shape& shape = shapes[ports_[port].at("name")];
    for (const size_t extent : axes_[port]) {
      const auto [least, most] = extents_[extent].range;
      shape.push_back(std::clamp(values[extent], least, most));
    }
  }
  return shapes;
}

std::vector<InputShapes> ShapeSpace::guesses() const {
  std::vector<InputShapes> all;
  // The outermost axis is mostly the batch, which grows only when nothing else helped.
  for (const bool grows_batch : {false, true}) {
    for (const int64_t likely : likely_extents) {
      std::vector<int64_t> values(extents_.size(), likely);
      for (size_t i = 0; i < values.size(); ++i) {
        if (extents_[i].is_outermost && !grows_batch) values[i] = 1;
      }
      InputShapes shapes = shapes_at(values);
      if (std::ranges::count(all, shapes) > 0) continue;
      if (all.empty() || std::ranges::all_of(shapes, is_cheap)) all.push_back(std::move(shapes));
    }
  }
  return all;
}

std::vector<InputShapes> ShapeSpace::grid() const {
  std::vector<std::vector<int64_t>> points(1);
  for (const Extent& extent : extents_) {
    const int64_t most = extent.is_given ? extent.range.most : 1;
    std::vector<int64_t> steps{std::max<int64_t>(extent.range.least, 1)};
    while (steps.back() < most) steps.push_back(std::min(steps.back() * tuning_step, most));
    std::vector<std::vector<int64_t>> longer;
    for (const std::vector<int64_t>& point : points) {
      for (const int64_t step : steps) longer.emplace_back(point).push_back(step);
    }
    points = std::move(longer);
  }
  std::vector<InputShapes> all;
  all.reserve(points.size());
  for (const std::vector<int64_t>& point : points) all.push_back(shapes_at(point));
  return all;
}

std::vector<InputShapes> shapes_between(const InputShapes& first, const InputShapes& last) {
  const auto growth = [&](const std::string& name, size_t axis) {
    return double(std::max<int64_t>(last.at(name)[axis], 1)) /
           double(std::max<int64_t>(first.at(name)[axis], 1));
  };
  double widest = 1;
  for (const auto& [name, shape] : first) {
    if (shape.size() != last.at(name).size()) return {};
    double factor = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      factor *= std::max(growth(name, axis), 1 / growth(name, axis));
    }
    widest = std::max(widest, factor);
  }
  const auto steps = int(std::ceil(std::log2(widest) / std::log2(double(tuning_step))));
  std::vector<InputShapes> between;
  for (int step = 1; step < steps; ++step) {
    for (auto& [name, shape] : between.emplace_back(first)) {
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == last.at(name)[axis]) continue;
        shape[axis] = std::llround(double(std::max<int64_t>(shape[axis], 1)) *
                                   std::pow(growth(name, axis), double(step) / steps));
      }
    }
  }
  return between;
}

}  // namespace embercl::command
