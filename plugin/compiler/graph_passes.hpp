// Rewrites of the graph that need no shapes. What they compute from constants runs once, at load.
#pragma once

#include "plugin/graph/graph.hpp"

namespace embercl {

// Gives a value to each first output that is left out, since that is what a node is known by.
void name_first_outputs(Graph& graph);

// Lowering sees only the types that hold i4, u4 and bf16. So this rewrites the nodes whose meaning
// depends on an input's narrow type, to say it themselves.
void spell_out_narrow_types(Graph& graph);

// Has a product whose operands are both dequantized bytes multiply those, in integers.
void multiply_quantized_operands(Graph& graph);

// Has products and lookups read constant codes, in place of the floats that those are widened to.
void keep_weights_compressed(Graph& graph);

// Turns a strided ConvTranspose with stored weights into convolutions that multiply no zeros.
void split_transposed_convolutions(Graph& graph);

// Scales a convolution's weights and bias in place of the BatchNormalization after it. Any other
// with constant statistics gets them as one factor and one shift.
void fold_batch_normalization(Graph& graph);

// Finds layer and RMS normalization written out as means and arithmetic.
void recognize_normalization(Graph& graph);

// Finds the exporters' form of GroupNormalization.
void recognize_group_normalization(Graph& graph);

// Multiplies one input by several constant matrices at once, as for queries, keys and values.
void merge_projections(Graph& graph);

void remove_dead_nodes(Graph& graph);

// For each node, under its first output: whether its quotients and roots may be the device's own.
// Not where their last bit could show: in an output, or in a rounding or comparison that no long
// sum stands before.
std::vector<bool> find_rough_math(const Graph& graph);

// For each node, under its first output: whether it may round floats to halves. Positions may not,
// nor what becomes an angle, an index or a whole number.
std::vector<bool> find_allowed_halves(const Graph& graph);

inline void simplify_graph(Graph& graph) {
  name_first_outputs(graph);
  spell_out_narrow_types(graph);
  multiply_quantized_operands(graph);
  keep_weights_compressed(graph);
  split_transposed_convolutions(graph);
  fold_batch_normalization(graph);
  recognize_normalization(graph);
  recognize_group_normalization(graph);
  merge_projections(graph);
  remove_dead_nodes(graph);
}

}  // namespace embercl
