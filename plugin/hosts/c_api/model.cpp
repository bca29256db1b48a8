// The C API's functions on models.
#include "plugin/hosts/c_api/boundary.hpp"
#include "plugin/hosts/c_api/overrides.hpp"
#include "plugin/hosts/c_api/reports.hpp"
#include "plugin/runtime/execution/inputs.hpp"

using namespace embercl;

namespace {

embercl_port c_port(const Value& value, const embercl_model::PortArrays& arrays) {
  return {value.name.c_str(), embercl_type(value.type),
          value.shape ? int64_t(value.shape->size()) : -1, arrays.shape.data(),
          arrays.symbols.data()};
}

}  // namespace

void embercl_model_destroy(embercl_model* model) { delete_unless_forked(model); }

size_t embercl_model_input_count(const embercl_model* model) {
  return model == nullptr ? 0 : model->inputs.size();
}

size_t embercl_model_output_count(const embercl_model* model) {
  return model == nullptr ? 0 : model->outputs.size();
}

embercl_status embercl_model_input(const embercl_model* model, size_t index, embercl_port* port) {
  return guarded([&] {
    const Value& value = port_at(required(model, "model")->model.inputs(), "input", index);
    *required(port, "port") = c_port(value, model->inputs[index]);
  });
}

embercl_status embercl_model_output(const embercl_model* model, size_t index, embercl_port* port) {
  return guarded([&] {
    const Value& value = port_at(required(model, "model")->model.outputs(), "output", index);
    *required(port, "port") = c_port(value, model->outputs[index]);
  });
}

embercl_status embercl_model_find_input(const embercl_model* model, const char* name,
                                        size_t* index) {
  return guarded([&] {
    check_not_folded(required(model, "model")->folded_initializers, required(name, "name"));
    *required(index, "index") = find_port(model->model.inputs(), "input", name);
  });
}

embercl_status embercl_model_find_output(const embercl_model* model, const char* name,
                                         size_t* index) {
  return guarded([&] {
    *required(index, "index") =
        find_port(required(model, "model")->model.outputs(), "output", required(name, "name"));
  });
}

embercl_status embercl_model_report(const embercl_model* model, char** json) {
  return return_text(json, [&] {
    required(model, "model");
    return model_report(model->model, model->read_seconds, model->compile_seconds);
  });
}

embercl_status embercl_model_flush_cache(const embercl_model* model) {
  return guarded([&] { required(model, "model")->model.flush_cache(); });
}
