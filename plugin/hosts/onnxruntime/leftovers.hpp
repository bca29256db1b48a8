// The nodes that stay on ONNX Runtime's CPU provider, for the warning about them.
#pragma once

#include <string>
#include <vector>

namespace embercl::ort {

struct Leftovers {
  struct Entry {
    std::string op;
    std::string node;  // As `Node::describe` gives it.
    std::string reason;
  };

  std::vector<Entry> entries;
  size_t offered = 0;  // How many nodes were looked at.

  void append(Leftovers other);

  // With a line for each operator and reason. Empty when nothing stays.
  std::string warning() const;
};

}  // namespace embercl::ort
