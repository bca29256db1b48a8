// Feeding an initializer that the model lets a caller override.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "plugin/runtime/execution/model.hpp"

namespace embercl {

// Turns those that `shapes` names into inputs, after the graph's own and in the file's order. The
// others stay constants, which can be folded and repacked. Returns their declarations.
std::vector<Value> open_named_initializers(Graph& graph, const InputShapes& shapes);

// Throws, giving the remedy, if `name` is among those that stayed constants.
void check_not_folded(std::span<const Value> folded, std::string_view name);

}  // namespace embercl
