#include "plugin/readers/node_order.hpp"

#include <unordered_map>

namespace embercl {

void sort_nodes(std::vector<Node>& nodes) {
  std::unordered_map<ValueId, size_t> producers(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const ValueId output : nodes[index].outputs) producers.emplace(output, index);
  }

  // Depth first, on a stack of its own, because a chain may be as long as the graph.
  enum class Mark : char { unseen, open, placed };
  struct Visit {
    size_t node;
    std::vector<ValueId> unread;
  };
  std::vector<Mark> marks(nodes.size(), Mark::unseen);
  std::vector<Visit> stack;
  const auto visit = [&](size_t index) {
    if (marks[index] == Mark::placed) return;
    if (marks[index] == Mark::open) {
      fail(ErrorKind::invalid_model, "the graph has a cycle: the {} depends on its own output",
           nodes[index].describe());
    }
    marks[index] = Mark::open;
    stack.push_back({index, values_read(nodes[index])});
  };

  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  for (size_t root = 0; root < nodes.size(); ++root) {
    visit(root);
    while (!stack.empty()) {
      Visit& top = stack.back();
      if (top.unread.empty()) {
        marks[top.node] = Mark::placed;
        sorted.push_back(std::move(nodes[top.node]));
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(top.unread.back());
      top.unread.pop_back();
      if (producer != producers.end()) visit(producer->second);
    }
  }
  nodes = std::move(sorted);
}

}  // namespace embercl
