#include "tools/command/started_model.hpp"

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

std::string port_text(const embercl_port& port) {
  std::vector<std::string> extents;
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    const std::string symbol = *port.symbols[axis] == '\0' ? "?" : port.symbols[axis];
    extents.push_back(port.shape[axis] < 0 ? symbol : std::to_string(port.shape[axis]));
  }
  return sprint("\"{}\" ({} {})", port.name, type_name(DataType(port.type)),
                port.rank < 0 ? "of any shape" : "[" + join(extents) + "]");
}

}  // namespace

StartedModel::StartedModel(const Settings& settings, const std::string& path,
                           const Inputs& inputs) {
  const Shapes shapes = shapes_of(inputs);
  const auto expected = shape_arguments(shapes);

  const Stopwatch total;
  model_ = receive<embercl_model>(embercl_core_compile_file, make_core(settings).get(),
                                  path.c_str(), expected.data(), expected.size());
  const Stopwatch first_run;
  request_ = new_request(inputs);
  check(embercl_request_run(request()));
  outputs();
  first_run_seconds_ = first_run.seconds();
  total_seconds_ = total.seconds();
}

Owned<embercl_request> StartedModel::new_request(const Inputs& inputs) const {
  auto created = receive<embercl_request>(embercl_request_create, model());
  set_inputs(created.get(), inputs);
  return created;
}

void StartedModel::run_again(const Inputs& inputs) {
  set_inputs(request(), inputs);
  check(embercl_request_run(request()));
}

void StartedModel::set_inputs(embercl_request* request, const Inputs& inputs) const {
  for (const auto& [name, array] : inputs) {
    size_t index = 0;
    check(embercl_model_find_input(model(), name.c_str(), &index));
    const embercl_tensor tensor = array.view();
    check(embercl_request_set_input(request, index, &tensor));
  }
  std::vector<std::string> missing;
  for (size_t index = 0; index < embercl_model_input_count(model()); ++index) {
    embercl_port port{};
    check(embercl_model_input(model(), index, &port));
    if (!inputs.contains(port.name)) missing.push_back(port_text(port));
  }
  if (!missing.empty()) {
    fail(ErrorKind::invalid_argument, "the model needs --input NAME=FILE.npy for {}",
         join(missing));
  }
}

std::vector<embercl_tensor> StartedModel::outputs() const {
  std::vector<embercl_tensor> tensors(embercl_model_output_count(model()));
  for (size_t index = 0; index < tensors.size(); ++index) {
    check(embercl_request_output(request(), index, &tensors[index]));
  }
  return tensors;
}

Json StartedModel::report() const {
  Json report = receive_report(embercl_model_report, model());
  report["seconds"]["first_run"] = first_run_seconds_;
  report["seconds"]["total"] = total_seconds_;
  report["launches"] = receive_report(embercl_request_report, request()).at("launches").size();
  return report;
}

std::string programs_text(const Json& programs) {
  return sprint("{} built, {} from the cache", count_text(programs.at("built"), "program"),
                size_t(programs.at("loaded")));
}

}  // namespace embercl::command
