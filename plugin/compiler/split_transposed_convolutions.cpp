// With a stride s, each output of a transposed convolution meets only every s-th tap. The outputs
// of one phase are thus a plain convolution, and phases with equally many taps are one together.
#include <algorithm>

#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/node_list.hpp"

namespace embercl {
namespace {

constexpr int64_t longest_window = 1 << 12;

class PhaseSplit {
 public:
  PhaseSplit(const Node& node, Shape weights)
      : node_(node),
        weights_(std::move(weights)),
        rank_(std::max<size_t>(weights_.size(), 2) - 2),
        groups_(node.get<int64_t>("group", 1)),
        sizes_(weights_.end() - ptrdiff_t(rank_), weights_.end()),
        strides_(node.get<Shape>("strides", Shape(rank_, 1))),
        pads_(node.get<Shape>("pads", Shape(2 * rank_, 0))),
        extra_(node.get<Shape>("output_padding", Shape(rank_, 0))) {}

  // Any other node stays as it is, also to name what is wrong with it.
  bool applies() const {
    const Shape ones(rank_, 1);
    if (rank_ < 1 || rank_ > 3 || strides_.size() != rank_ || pads_.size() != 2 * rank_ ||
        extra_.size() != rank_ || strides_ == ones || groups_ < 1 || weights_[0] % groups_ != 0 ||
        element_count(weights_) == 0 || node_.get<Shape>("dilations", ones) != ones ||
        node_.get<Shape>("kernel_shape", sizes_) != sizes_ || node_.has("output_shape") ||
        node_.get<std::string>("auto_pad", "NOTSET") != "NOTSET") {
      return false;
    }
    for (size_t i = 0; i < rank_; ++i) {
      if (strides_[i] < 1 || strides_[i] > sizes_[i] || sizes_[i] > longest_window) return false;
    }
    return true;
  }

  void write(NodeList& nodes) const {
    // Along an axis, the first `size % stride` phases have one tap more than the others.
    std::vector<ValueId> inputs{node_.inputs[0]};
    Shape firsts;
    Shape counts;
    for (size_t kind = 0; kind < size_t{1} << rank_; ++kind) {
      Shape first(rank_);
      Shape count(rank_);
      for (size_t i = 0; i < rank_; ++i) {
        const int64_t longer = sizes_[i] % strides_[i];
        first[i] = (kind >> i & 1) != 0 ? longer : 0;
        count[i] = (kind >> i & 1) != 0 ? strides_[i] - longer : longer;
      }
      if (element_count(count) == 0) continue;
      inputs.push_back(convolve(nodes, first, count));
      firsts.insert(firsts.end(), first.begin(), first.end());
      counts.insert(counts.end(), count.begin(), count.end());
    }
    Shape reaches(rank_);
    for (size_t i = 0; i < rank_; ++i) reaches[i] = reach(i);
    nodes.add("embercl.InterleavePhases", inputs,
              {{"strides", strides_},
               {"firsts", firsts},
               {"counts", counts},
               {"group", groups_},
               {"starts", pads_},
               {"reaches", reaches}},
              node_.outputs[0]);
  }

 private:
  // How far the output goes past the place of the last input.
  int64_t reach(size_t axis) const { return sizes_[axis] + extra_[axis] - pads_[rank_ + axis]; }

  // The result's channels are groups, then phases, then the outputs of a group.
  ValueId convolve(NodeList& nodes, const Shape& first, const Shape& count) const {
    const int64_t inputs = weights_[0] / groups_;
    const int64_t phases = element_count(count);
    ValueId weights = node_.inputs[1];
    Shape taps(rank_);
    Shape pads(2 * rank_);
    for (size_t i = rank_; i-- > 0;) {
      taps[i] = ceil_div(sizes_[i] - first[i], strides_[i]);
      pads[i] = taps[i] - 1;
      pads[rank_ + i] = std::max<int64_t>(reach(i) - 1, 0) / strides_[i];
      Shape picked;
      for (int64_t phase = first[i]; phase < first[i] + count[i]; ++phase) {
        for (int64_t tap = taps[i]; tap-- > 0;) picked.push_back(phase + tap * strides_[i]);
      }
      weights = nodes.add("Gather", {weights, nodes.list(picked)}, {{"axis", int64_t(2 + i)}});
    }
    Shape apart{groups_, inputs, weights_[1]};
    Shape order{0};
    for (size_t i = 0; i < rank_; ++i) {
      apart.insert(apart.end(), {count[i], taps[i]});
      order.push_back(int64_t(3 + 2 * i));
    }
    order.insert(order.end(), {2, 1});
    for (size_t i = 0; i < rank_; ++i) order.push_back(int64_t(4 + 2 * i));
    Shape together{groups_ * phases * weights_[1], inputs};
    together.insert(together.end(), taps.begin(), taps.end());
    weights = nodes.add("Transpose", {nodes.reshape(weights, apart)}, {{"perm", order}});

    std::vector<ValueId> operands{node_.inputs[0], nodes.reshape(weights, together)};
    if (node_.input(2) != no_value) {
      const ValueId bias = nodes.reshape(node_.inputs[2], {groups_, 1, weights_[1]});
      operands.push_back(nodes.reshape(nodes.expand(bias, {1, phases, 1}), {-1}));
    }
    return nodes.add("Conv", operands, {{"group", groups_}, {"pads", pads}});
  }

  const Node& node_;
  Shape weights_;
  size_t rank_;
  int64_t groups_;
  Shape sizes_;
  Shape strides_;
  Shape pads_;
  Shape extra_;
};

}  // namespace

void split_transposed_convolutions(Graph& graph) {
  GraphEditor editor(graph);
  for (const Node& node : graph.nodes) {
    if (!node.is("ConvTranspose") || node.input(0) == no_value) continue;
    const PhaseSplit split(node, editor.stored_shape(node.input(1)).value_or(Shape()));
    if (!split.applies()) continue;
    std::vector<Node> added;
    NodeList nodes(graph, added, node.name);
    split.write(nodes);
    for (Node& one : added) editor.insert(node, std::move(one));
    editor.remove(node);
  }
  editor.apply();
}

}  // namespace embercl
