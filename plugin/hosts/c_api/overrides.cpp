#include "plugin/hosts/c_api/overrides.hpp"

#include <algorithm>
#include <utility>

#include "plugin/runtime/execution/inputs.hpp"

namespace embercl {

std::vector<Value> open_named_initializers(Graph& graph, const InputShapes& shapes) {
  for (const ValueId id : std::exchange(graph.overridable, {})) {
    Value& value = graph.values[id];
    if (!shapes.contains(value.name)) {
      graph.overridable.push_back(id);
    } else if (value.constant) {  // A file may list an input twice.
      value.constant.reset();
      graph.inputs.push_back(id);
    }
  }
  return declarations(graph, graph.overridable);
}

void check_not_folded(std::span<const Value> folded, std::string_view name) {
  if (std::ranges::find(folded, name, &Value::name) == folded.end()) return;
  fail(ErrorKind::invalid_argument,
       "the initializer \"{}\" was compiled in as a constant. To feed it, name it in `shapes` when "
       "compiling the model",
       name);
}

}  // namespace embercl
