// TensorProto messages, in each of the ways that they can store their elements.
#pragma once

#include <memory>
#include <string_view>

#include "plugin/graph/tensor.hpp"
#include "plugin/readers/weight_files.hpp"

namespace embercl::onnx {

struct TensorSource {
  std::shared_ptr<const void> model_owner;
  WeightFiles& weights;
};

struct NamedTensor {
  std::string_view name;
  Tensor tensor;
};

// The tensor points into the model or its weights, unless its elements had to be decoded. One of a
// type without a fixed size, such as string, gets no elements: no operator accepts it.
NamedTensor read_tensor(std::string_view message, const TensorSource& source);

}  // namespace embercl::onnx
