// A 3 x 3 convolution as 16 products of matrices, with 4/9 of the multiplications.
#pragma once

#include "kernel_selector/devices/target.hpp"
#include "kernel_selector/primitives/primitive.hpp"
#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

// Three launches, whose floats lie in the scratch. The weights are transformed in each run, which
// costs a large problem little and spares every model a second packing.
class Winograd {
 public:
  static constexpr int64_t planes = 16;

  static bool suits(const Primitive& primitive);
  // Whether the scratch is within the device's limits for any sides that give these outputs.
  static bool fits(int64_t pixels, int64_t channels, int64_t columns, const DeviceFacts& device);

  // `is_chosen` is 0 for the shapes that launch none of it.
  Winograd(const Primitive& convolution, Extent is_chosen, const Target& target);

  Dispatch transform_operands() const;
  Primitive product() const;  // A MatMul.
  Dispatch transform_outputs() const;
  Extent scratch_bytes() const;

 private:
  KernelWriter start(std::string family) const;

  const Primitive& convolution_;
  Extent is_chosen_;
  const Target& target_;
  int64_t group_size_;
  View patches_;
  View taps_;
  View products_;
};

}  // namespace embercl
