// Finds results that exist twice: as a temporary and an output, or from two maps that are alike.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// A map is compared with only so many of those before it that start at the same element.
constexpr size_t most_compared_maps = 8;

bool is_whole(const View& view, const PrimitiveGraph& graph) {
  return is_dense(view) && same(view.count(), graph.buffers[view.buffer].count);
}

bool lie_alike(View a, const View& b) {
  a.buffer = b.buffer;
  return same(a, b);
}

bool same_values(const Expr& a, const Expr& b) {
  const std::vector<const Term*> left = terms_of(a);
  const std::vector<const Term*> right = terms_of(b);
  const auto same_places = [&](const Expr& x, const Expr& y) {
    return std::ranges::find(left, x.get()) - left.begin() ==
           std::ranges::find(right, y.get()) - right.begin();
  };
  return std::ranges::equal(left, right, [&](const Term* x, const Term* y) {
    return x->op == y->op && x->type == y->type && same(x->view, y->view) &&
           same(x->bits, y->bits) && std::ranges::equal(x->inputs, y->inputs, same_places);
  });
}

}  // namespace

void store_in_outputs(PrimitiveGraph& graph) {
  const std::vector<bool> follows_inputs = find_what_follows_inputs(graph);
  std::erase_if(graph.primitives, [&](const Primitive& copy) {
    const View& from = copy.tail->view;
    if (copy.as<Map>() == nullptr || copy.tail->op != Op::load || from.buffer < 0) return false;
    Buffer& original = graph.buffers[from.buffer];
    Buffer& output = graph.buffers[copy.output.buffer];
    // Other work should not be repeated in each run.
    if (output.role != Buffer::Role::output || original.role != Buffer::Role::temporary ||
        !follows_inputs[from.buffer] || !is_whole(from, graph) || !is_whole(copy.output, graph) ||
        !lie_alike(from, copy.output)) {
      return false;
    }
    std::swap(original, output);
    return true;
  });
}

void merge_equal_maps(PrimitiveGraph& graph) {
  const Dataflow dataflow(graph);
  std::vector<BufferId> kept_as(graph.buffers.size());
  std::iota(kept_as.begin(), kept_as.end(), 0);
  const auto is_replaced = [&](BufferId buffer) {
    return buffer >= 0 && kept_as[buffer] != buffer;
  };
  std::map<std::pair<BufferId, int64_t>, std::vector<size_t>> by_first_element;
  for (size_t i = 0; i < graph.primitives.size(); ++i) {
    Primitive& map = graph.primitives[i];
    if (std::ranges::any_of(buffers_read(map), is_replaced)) {
      change_views(map, [&](View view) {
        if (is_replaced(view.buffer)) view.buffer = kept_as[view.buffer];
        return view;
      });
    }
    const std::vector<View> views = views_read(map);
    const Buffer& own = graph.buffers[map.output.buffer];
    if (map.as<Map>() == nullptr || views.empty() || own.role != Buffer::Role::temporary ||
        dataflow.writers(map.output.buffer).size() != 1) {
      continue;
    }
    std::vector<size_t>& earlier = by_first_element[{views[0].buffer, views[0].offset.factor()}];
    const auto twin = std::ranges::find_if(earlier, [&](size_t index) {
      const Primitive& other = graph.primitives[index];
      return graph.buffers[other.output.buffer].allows_halves == own.allows_halves &&
             lie_alike(other.output, map.output) && same_values(other.tail, map.tail);
    });
    if (twin != earlier.end()) {
      kept_as[map.output.buffer] = graph.primitives[*twin].output.buffer;
    } else if (earlier.size() < most_compared_maps) {
      earlier.push_back(i);
    }
  }
  remove_dead_primitives(graph);
}

}  // namespace embercl
