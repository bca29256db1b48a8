#include "tools/command/started_model.hpp"

#include "base/error.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

std::string port_text(const Port& port) {
  std::vector<std::string> extents;
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    const std::string symbol = port.symbols[axis].empty() ? "?" : port.symbols[axis];
    extents.push_back(port.shape[axis] < 0 ? symbol : std::to_string(port.shape[axis]));
  }
  return sprint("\"{}\" ({} {})", port.name, type_name(DataType(port.type)),
                port.has_rank ? "[" + join(extents) + "]" : "of any shape");
}

}  // namespace

StartedModel::StartedModel(const Settings& settings, const std::string& path, const Inputs& inputs)
    : model_(make_core(settings).compile_file(path, shapes_of(inputs))),
      request_(new_request(inputs)) {
  request_.run();
  outputs();
  first_run_seconds_ = running_.seconds();
  total_seconds_ = starting_.seconds();
}

Request StartedModel::new_request(const Inputs& inputs) const {
  Request request = model_.create_request();
  set_inputs(request, inputs);
  return request;
}

void StartedModel::run_again(const Inputs& inputs) {
  request_.reset_state();
  set_inputs(request_, inputs);
  request_.run();
}

void StartedModel::set_inputs(Request& request, const Inputs& inputs) const {
  for (const auto& [name, array] : inputs) request.set_input(model_.find_input(name), array.view());
  std::vector<std::string> missing;
  for (const Port& port : model_.inputs()) {
    if (!inputs.contains(port.name)) missing.push_back(port_text(port));
  }
  if (!missing.empty()) {
    fail(ErrorKind::invalid_argument, "the model needs --input NAME=FILE.npy for {}",
         join(missing));
  }
}

std::vector<TensorView> StartedModel::outputs() const {
  std::vector<TensorView> tensors(model_.outputs().size());
  for (size_t index = 0; index < tensors.size(); ++index) tensors[index] = request_.output(index);
  return tensors;
}

Json StartedModel::report() const {
  Json report = parse_json(model_.report());
  report["seconds"]["first_run"] = first_run_seconds_;
  report["seconds"]["total"] = total_seconds_;
  report["launches"] = parse_json(request_.report()).at("launches").size();
  return report;
}

std::string programs_text(const Json& programs) {
  return sprint("{} built, {} from the cache", count_text(programs.at("built"), "program"),
                size_t(programs.at("loaded")));
}

}  // namespace embercl::command
