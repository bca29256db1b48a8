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

  // Points into the file. Of nf4 it gives the codes, as u4.
  Tensor read(const Attributes& data);

 private:
  SharedBytes read_bytes(const Attributes& data, int64_t size);

  WeightFiles& files_;
  std::string name_;
};

inline bool holds_normal_floats(const Attributes& data) {
  return data.word("element_type") == "nf4";
}

}  // namespace embercl::ir
