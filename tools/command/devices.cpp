// `embercl devices`
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {

Json devices_report(const Options& /*options*/) { return parse_json(Core::devices()); }

void show_devices(const Json& report) {
  Table table("><<>><<");
  table.add({"#", "name", "kind", "units", "memory", "platform", "driver"});
  for (const Json& device : report.at("devices")) {
    table.add({json_text(device.at("index")), device.at("name"), device.at("kind"),
               json_text(device.at("compute_units")), size_text(device.at("memory_bytes")),
               device.at("platform"), device.at("driver_version")});
  }
  table.print();
  for (const Json& problem : report.at("problems"))
    print_message(LogLevel::warning, std::string(problem));
}

}  // namespace embercl::command
