// The tensors of Const layers, which lie in the .bin file.
#pragma once

#include <string>

#include "plugin/graph/tensor.hpp"
#include "plugin/readers/ir/attributes.hpp"
#include "plugin/readers/weight_files.hpp"

namespace embercl::ir {

class ConstantReader {
 public:
  explicit ConstantReader(WeightFiles& files)
      : files_(files), name_(files.model_name_with("bin")) {}

  // Points into the file, except that bf16, i4 and u4 are widened to types that kernels have.
  Tensor read(const Attributes& data);

 private:
  SharedBytes read_bytes(const Attributes& data, int64_t size);
  void count_widened(int64_t size);

  WeightFiles& files_;
  std::string name_;
  int64_t bytes_seen_ = 0;  // The furthest end of a constant so far.
  int64_t bytes_widened_ = 0;
};

}  // namespace embercl::ir
