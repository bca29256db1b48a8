// Runs a graph in plain loops on doubles. It shares no code with the operators or the kernels.
#pragma once

#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl::reference {

struct Array {
  Shape shape;
  std::vector<double> values;  // Row-major.
};

Array array_of(const Tensor& tensor);

// Knows only the operators and attributes that the kernel tests use.
std::vector<Array> evaluate(const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace embercl::reference
