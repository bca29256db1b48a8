// `embercl cache`
#include <array>

#include "base/os/clock.hpp"
#include "base/text.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

std::string fault_of(const Json& entry) {
  return entry.at("fault").is_null() ? "" : std::string(entry.at("fault"));
}

void show_stats(const Json& report) {
  Table table("<<");
  table.add({"Directory", report.at("dir")});
  table.add({"Entries", json_text(report.at("entries"))});
  table.add({"Size", size_text(report.at("bytes"))});
  table.add({"On disk", size_text(report.at("disk_bytes"))});
  table.add({"Limit", size_text(report.at("max_bytes"))});
  table.add({"Temporary files", json_text(report.at("temporary_files"))});
  table.print();
}

void show_entries(const Json& entries) {
  Table table("<><<<<");
  table.add({"key", "size", "last used", "kind", "device", "contents"});
  for (const Json& entry : entries) {
    const std::string fault = fault_of(entry);
    table.add({std::string(entry.at("key")).substr(0, 12), size_text(entry.at("bytes")),
               local_time_text(entry.at("last_used")), entry.at("kind"), entry.at("device"),
               fault.empty() ? std::string(entry.at("name")) : "damaged: " + fault});
  }
  table.print();
}

void show_verdict(const Json& report) {
  const Json& entries = report.at("entries");
  for (const Json& entry : entries) {
    const std::string fault = fault_of(entry);
    if (!fault.empty()) print_line(sprint("{}: {}", std::string(entry.at("key")), fault));
  }
  const size_t damaged = report.at("damaged");
  print_line(sprint("Sound entries: {} of {}.", entries.size() - damaged, entries.size()));
}

void show_removed(const Json& report) {
  const size_t entries = report.at("removed_entries");
  print_line(sprint("Removed {} {} ({}) and {}.", entries, entries == 1 ? "entry" : "entries",
                    size_text(report.at("removed_bytes")),
                    count_text(report.at("removed_temporary_files"), "temporary file")));
}

}  // namespace

Json cache_report(const Options& options) {
  required_cache_dir(options.settings, "no cache is named");
  Json report = parse_json(make_core(options.settings).cache(options.cache_action));
  report["action"] = options.cache_action;
  if (options.cache_action == "verify" && report.at("damaged") > 0) {
    report[failure_field] = "the cache has damaged entries. `embercl cache prune` removes them";
  }
  return report;
}

void show_cache(const Json& report) {
  const std::string action = report.at("action");
  if (action == "stats") {
    show_stats(report);
  } else if (action == "list") {
    show_entries(report.at("entries"));
  } else if (action == "verify") {
    show_verdict(report);
  } else {
    show_removed(report);
  }
}

}  // namespace embercl::command
