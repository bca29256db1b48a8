// Layers that draw random numbers. These have OpenVINO's distributions, but not its very numbers.
#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {
namespace {

// Two zeros ask for other numbers at each load. An ONNX seed is a float, which holds 24 bits.
NodeAttributes seed_of(const Translation& layer) {
  const std::string seeds =
      layer.data.word("global_seed", "0") + " " + layer.data.word("op_seed", "0");
  if (seeds == "0 0") return {};
  uint32_t mixed = 0;
  for (const char digit : seeds) mixed = (mixed * 31 + uint8_t(digit)) % 16777213;
  return {{"seed", float(mixed)}};
}

ValueId random_uniform(Translation& layer) {
  const DataType type = layer.data.type("output_type");
  if (!is_float(held_type(type))) refuse("the type {} is not supported", type_name(type));
  const auto bound = [&](size_t index) {
    return layer.add("Reshape", {layer.cast(layer.input(index), DataType::f32), layer.list({})});
  };
  const ValueId low = bound(1);
  const ValueId like = layer.add("Expand", {low, layer.as_list(0)});
  const ValueId share = layer.add("RandomUniformLike", {like}, seed_of(layer));
  const ValueId above = layer.add("Mul", {share, layer.add("Sub", {bound(2), low})});
  return layer.cast(layer.add("Add", {above, low}), type);
}

ValueId multinomial(Translation& layer) {
  const int64_t samples = layer.integer(1);
  if (samples != 1 && !layer.data.flag("with_replacement"))
    refuse("several samples without replacement are not supported");
  NodeAttributes attributes = seed_of(layer);
  attributes["sample_size"] = samples;
  attributes["dtype"] = int64_t(layer.data.type("convert_type"));
  const ValueId logits =
      layer.data.flag("log_probs") ? layer.input(0) : layer.add("Log", {layer.input(0)});
  return layer.add("Multinomial", {logits}, attributes);
}

}  // namespace

void add_random_layers(TranslatorTable& table) {
  table["RandomUniform"] = random_uniform;
  table["Multinomial"] = multinomial;
}

}  // namespace embercl::ir
