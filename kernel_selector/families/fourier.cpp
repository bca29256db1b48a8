#include <array>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

// A pass costs a launch, and each of its elements a term for each unit of its radix.
constexpr int64_t usual_radix = 16;
constexpr int64_t largest_last_radix = 32;
// Two radices in a row multiply to more than the usual one.
constexpr int most_fourier_passes = 15;

int64_t next_radix(std::span<const int64_t> in) {
  const int64_t rest = in[0];
  if (rest <= largest_last_radix) return std::max<int64_t>(rest, 1);
  for (int64_t radix = usual_radix; radix > 1; --radix) {
    if (rest % radix == 0) return radix;
  }
  for (int64_t radix = usual_radix + 1; radix <= rest / radix; ++radix) {
    if (rest % radix == 0) return radix;
  }
  return rest;
}

}  // namespace

Selection select_for(const Fourier& fourier, const Primitive& primitive, const Target& target) {
  const View& output = primitive.output;
  const Extent length = primitive.inputs[0].shape[0];
  const std::vector<int> groups{output.rank() - 2, 1, 1};
  Extents shape(output.shape.begin(), output.shape.end() - 2);
  const Extent rows = element_count(shape);
  shape.insert(shape.end(), {length, 2});
  const Extent count = rows * length;
  const int64_t group_size = group_size_for(target.device, 128);

  KernelWriter common("fourier", target, group_size);
  write_source(common, primitive.source, shape, groups, 1);
  write_tail(common, primitive, DataType::f32, groups, 1);
  common.input("turns", primitive.inputs[0]);
  common.output("passing", {scratch_buffer, DataType::i64});
  common.integer("length", length);
  common.integer("parts", output.extent(-1));
  common.scalar("direction", Scalar{0, fourier.inverse ? 1.0F : -1.0F}, DataType::f32);
  common.include("fourier.cl");

  Selection selection{.variant = "fourier"};
  Extent done = 1;
  Extent rest = length;
  Extent terms = 0;
  // Where the length is open, the passes after the last get no work-groups.
  Extent is_needed = 1;
  for (int pass = 0; pass < most_fourier_passes && !same(is_needed, 0); ++pass) {
    const Extent radix = computed("next_radix", std::array{rest}, next_radix);
    rest /= radix;
    const Extent goes_on = truth_of_less(1, rest);
    const Extent kept = greater(output.extent(-2), length * goes_on);
    KernelWriter kernel = common;
    kernel.integer("from", pass % 2 == 0 ? count : 0);
    kernel.integer("to", pass % 2 == 0 ? 0 : count);
    kernel.integer("is_first", int(pass == 0));
    kernel.word("is_last", 1 - goes_on);
    kernel.word("items", rows * kept);
    kernel.word("radix", radix);
    kernel.word("blocks", rest);
    kernel.divisor("kept", kept);
    kernel.divisor("done", done);
    done = length / rest;
    kernel.divisor("joined", done);
    selection.dispatches.push_back(kernel.finish(ceil_div(rows * kept, group_size) * is_needed));
    terms += radix * is_needed;
    is_needed = goes_on;
    if (pass < 2) selection.scratch_bytes += 8 * count * goes_on;
  }
  selection.flops = {8 * terms, count};
  return selection;
}

}  // namespace embercl
