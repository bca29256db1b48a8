// How a plan's numbers follow from a run's open extents, and which extents the plan serves.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace embercl {

// What a SizeProgram gives for one run, by slot.
using SizeValues = std::span<const int64_t>;

// A multiple of one slot's value. Slot 0 stands for 1.
struct Size {
  constexpr Size(int64_t factor = 0, uint32_t slot = 0) : factor(factor), slot(slot) {}

  bool is_fixed() const { return slot == 0; }
  int64_t at(SizeValues values) const {
    return is_fixed() ? factor : int64_t(uint64_t(factor) * uint64_t(values[slot]));
  }

  int64_t factor;
  uint32_t slot;
};

using Sizes = std::vector<Size>;

std::vector<int64_t> sizes_at(std::span<const Size> sizes, SizeValues values);
std::string size_formula(Size size);  // Such as "64*s3".

inline constexpr size_t most_function_arguments = 12;
using SizeFunction = std::function<int64_t(std::span<const int64_t>)>;

struct SizeStep {
  enum class Kind {
    variable,
    sum,
    product,
    quotient,  // Rounds towards zero.
    computed,
    // The guards, which have two operands and no slot.
    equal,
    unequal,
    less,
    at_least,
  };

  Kind kind = Kind::variable;
  uint32_t slot = 0;
  Sizes operands;
  std::string name;  // Of a variable or a function.
  SizeFunction function;

  bool is_guard() const { return slot == 0; }
  // A guard gives 1 or 0. Nothing when a number does not fit in 64 bits.
  std::optional<int64_t> compute(SizeValues values) const;
};

struct SizeProgram {
  // Fills the slots that the guards read. Returns the index in `checks` of the first that these
  // variables do not meet, if any.
  std::optional<size_t> first_unmet(std::span<const int64_t> given,
                                    std::vector<int64_t>& values) const;
  // Fills all slots. False when the plan does not serve these variables.
  bool evaluate(std::span<const int64_t> given, std::vector<int64_t>& values) const;

  // A line for each step.
  std::string text() const;

  // Call once the steps are complete.
  void pack();

  size_t slots = 1;
  std::vector<std::string> variables;  // Their names. They take the slots from 1 on.
  std::vector<SizeStep> checks;        // The guards, each after the steps that it reads.
  std::vector<SizeStep> rest;

  // All steps again, side by side. A run finds the processor's caches cold, and following each
  // step's pointer would take ten times as long as computing it.
  struct Packed {
    SizeStep::Kind kind;
    uint32_t slot;
    uint32_t operands;  // How many of `packed_operands` it takes.
  };
  std::vector<Packed> packed;
  Sizes packed_operands;
};

}  // namespace embercl
