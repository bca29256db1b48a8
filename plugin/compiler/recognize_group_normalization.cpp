// Exporters write a group normalization as an InstanceNormalization between two Reshapes, which
// would take the image out of its channels-last order and back.
#include <algorithm>

#include "plugin/compiler/graph_editor.hpp"
#include "plugin/compiler/graph_passes.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// The elements of a Reshape's target, if they are stored.
Shape stored_target(const GraphEditor& editor, const Node& reshape) {
  const Tensor* target = editor.stored(reshape.input(1));
  if (target == nullptr || target->type != DataType::i64) return {};
  Shape extents(target->count());
  for (size_t i = 0; i < extents.size(); ++i) extents[i] = target->integer_at(int64_t(i));
  return extents;
}

// Whether the Reshape gives the same when its input has the shape of `image`.
bool ignores_input_shape(const GraphEditor& editor, const Node& reshape, ValueId image) {
  const Node* shape = editor.producer(reshape.input(1), "Shape");
  if (shape != nullptr) return shape->input(0) == image && shape->attributes.empty();
  const Shape target = stored_target(editor, reshape);
  return !target.empty() && std::count(target.begin() + 1, target.end(), 0) == 0;
}

bool is_filled_with(const Tensor* tensor, int64_t count, double value) {
  if (tensor == nullptr || tensor->count() != count) return false;
  for (int64_t i = 0; i < count; ++i) {
    if (tensor->real_at(i) != value) return false;
  }
  return true;
}

}  // namespace

void recognize_group_normalization(Graph& graph) {
  GraphEditor editor(graph);
  for (const Node& norm : graph.nodes) {
    if (!norm.is("InstanceNormalization") || norm.inputs.size() != 3) continue;
    const Node* before = editor.producer(norm.input(0), "Reshape");
    const Node* after = editor.only_reader(norm.output(0), "Reshape");
    if (before == nullptr || after == nullptr || before->get<int64_t>("allowzero", 0) != 0)
      continue;
    const Shape target = stored_target(editor, *before);
    if (target.size() != 3 || target[0] != 0 || target[1] < 1 || target[2] != -1 ||
        !ignores_input_shape(editor, *after, before->input(0))) {
      continue;
    }
    Node grouped = norm;
    grouped.op = "NormalizeGroups";
    grouped.domain = compiler_domain;
    grouped.attributes["num_groups"] = target[1];
    grouped.inputs[0] = before->input(0);
    if (is_filled_with(editor.stored(norm.inputs[1]), target[1], 1) &&
        is_filled_with(editor.stored(norm.inputs[2]), target[1], 0)) {
      grouped.inputs.resize(1);
    }
    editor.insert(norm, std::move(grouped));
    editor.remove(norm);
  }
  editor.apply();
}

}  // namespace embercl
