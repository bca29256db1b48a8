// When each node of a body can run, if plans and the host take turns.
#pragma once

#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl {

// The host has the even turns, from 0 on. All nodes of an odd turn share a plan.
using Turn = size_t;

struct Turns {
  std::vector<Turn> of_nodes;  // The earliest for each.
  bool is_one_plan = true;     // Also if the body were planned with the graph around it.
};

// A body must come after what is before its node. All nodes are supported, and none expands.
class TurnFinder {
 public:
  explicit TurnFinder(const Graph& graph);

  Turns find(const Body& body);

  // Whether planning needs the elements of this input, which the host must then fetch.
  bool fetches(const Node& node, size_t input) const;

 private:
  bool visit(const Node& node);

  std::vector<bool> is_sequence_;
  std::vector<bool> is_only_on_device_;  // Planning cannot work out its elements.
};

// What the node reads from outside its bodies. May hold repeats.
std::vector<ValueId> free_values(const Node& node);

}  // namespace embercl
