// `embercl run`
#include "base/os/user_files.hpp"
#include "base/text.hpp"
#include "tools/command/npy.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {

Json run_report(const Options& options) {
  const Inputs inputs = read_inputs(options);
  if (!options.output_dir.empty()) make_folder(options.output_dir);
  const StartedModel started(options.settings, options.model, inputs);

  Json outputs = Json::array();
  const std::vector<Port> ports = started.model().outputs();
  for (const TensorView& tensor : started.outputs()) {
    const auto type = DataType(tensor.type);
    Json file;
    if (!options.output_dir.empty()) {
      // Numbers, because a name from a model is not safe as a file's.
      const std::string path = sprint("{}/{}.npy", options.output_dir, outputs.size());
      write_file(path, {npy_header(type, tensor.shape), bytes_of(tensor)});
      file = path;
    }
    outputs.push_back({{"name", ports[outputs.size()].name},
                       {"type", type_name(type)},
                       {"shape", tensor.shape},
                       {"file", file}});
  }
  Json report = started.report();
  report["outputs"] = std::move(outputs);
  return report;
}

void show_run(const Json& report) {
  Table table("<<<<");
  for (const Json& output : report.at("outputs")) {
    const Json& file = output.at("file");
    table.add({output.at("name"), output.at("type"), shape_text(output.at("shape").get<Shape>()),
               file.is_null() ? "" : std::string(file)});
  }
  table.print();
  print_line(sprint("{} on {}; {}", duration_text(report.at("seconds").at("total")),
                    std::string(report.at("device").at("name")),
                    programs_text(report.at("programs"))));
}

}  // namespace embercl::command
