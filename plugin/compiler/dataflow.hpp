// Which primitives write and read each buffer, for the passes that merge them.
#pragma once

#include <optional>
#include <vector>

#include "plugin/ops/builder.hpp"

namespace embercl {

class Dataflow {
 public:
  explicit Dataflow(PrimitiveGraph& graph);

  // The one primitive that reads what `writer` alone stores in a temporary, if there is such a one.
  std::optional<size_t> only_reader(size_t writer) const;
  // The primitive for which `reader` is that.
  std::optional<size_t> only_writer(size_t reader, const View& view) const;

  const std::vector<size_t>& writers(BufferId buffer) const { return writers_[buffer]; }
  // The one primitive that reads a temporary, if there is such a one.
  std::optional<size_t> only_reader_of(BufferId buffer) const;

  // Records that `into` now does the work of `from`, which comes before it.
  void merge(size_t from, size_t into);
  bool is_merged(size_t index) const { return merged_into_[index] != index; }
  // Takes the merged primitives out of the graph. Call it last.
  void compact();

 private:
  size_t owner(size_t index) const;

  PrimitiveGraph& graph_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<std::vector<size_t>> writers_;
  std::vector<size_t> merged_into_;
};

// By buffer: whether its elements depend on those of an input, or on the run.
std::vector<bool> find_what_follows_inputs(const PrimitiveGraph& graph);

// Whether it only moves elements from a temporary, at every shape.
bool is_plain_copy(const Primitive& primitive, const PrimitiveGraph& graph);

// `from` and `to` are two dense views of the same memory, and `view` has the shape of `from`. Gives
// the view that has the shape of `to` and pairs each element of memory as `view` did, if strides
// can.
std::optional<View> reindex(const View& view, const View& from, const View& to);

}  // namespace embercl
