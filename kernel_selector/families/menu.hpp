// The variants of a kernel that could run a problem, and the choice among them.
//
// Where the problem has open sizes, the choice is an Extent like any other. The plan then has a
// launch for each variant that may be chosen, and those that are not get no work-groups.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel_selector/devices/target.hpp"
#include "kernel_selector/primitives/extent.hpp"

namespace embercl {

struct Menu {
  struct Variant {
    std::string name;
    bool is_default = true;  // Otherwise only tuning picks it. Some default runs any size.
  };

  std::string problem;  // Its key in a tuning table, with "{}" for each size.
  std::vector<Variant> variants;
  // The least is expected to be fastest. Nothing where the variant cannot run those sizes. It may
  // depend on nothing but the target and the two members above.
  std::function<std::optional<double>(size_t variant, std::span<const int64_t> sizes)> cost;
  // A size that hardly bears on the choice, so that what was tuned for one value holds for all.
  std::optional<size_t> indifferent_size;
  // The key of a wider kind of problem, if any. Its entries apply unless one above is as near.
  std::string wider_problem;

  std::string problem_at(std::span<const int64_t> sizes) const;
  size_t default_at(std::span<const int64_t> sizes) const;
  // All that can run those sizes, the default first.
  std::vector<std::string> candidates_at(std::span<const int64_t> sizes) const;
};

struct Choice {
  std::shared_ptr<const Menu> menu;
  Extents sizes;
  Extent variant;                 // Its index.
  std::vector<bool> is_possible;  // For each variant, whether some shape may choose it.

  // What `value` gives for the index of the chosen variant.
  Extent pick(const std::function<int64_t(size_t variant)>& value) const;
  Extent is(size_t index) const {
    return pick([&](size_t variant) { return variant == index; });
  }
};

// Takes the tuning table's variant for the problem, else the default. An entry also applies where
// each open size is within a factor of two of its own, and then the nearest entry does.
Choice choose(Menu menu, Extents sizes, const TuningTable& tuning);

}  // namespace embercl
