#include "tools/command/library.hpp"

#include "base/text.hpp"
#include "tools/command/fresh_process.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

void on_log(void* /*user*/, embercl_log_level level, const char* message) {
  print_message(LogLevel(level), message);
}

void on_progress(void* /*user*/, const char* task, size_t done, size_t total) {
  show_progress(done < total ? sprint("{} {} of {}", task, done + 1, total) : "");
}

}  // namespace

void check(embercl_status status) {
  if (status != EMBERCL_OK) throw std::runtime_error(embercl_last_error());
}

Json parse_json(const char* text) { return Json::parse(text); }

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json report_from_fresh_process(const std::function<Json()>& work) {
  return parse_json(in_fresh_process([&] { return json_text(work()); }).c_str());
}

std::vector<ConfigFlag> config_flags() {
  std::vector<ConfigFlag> flags;
  const Json report = receive_report(embercl_config_keys);
  for (const Json& key : report.at("keys")) {
    const std::string fallback = key.at("default");
    flags.push_back(
        {key.at("name"), key.at("flag"), key.at("values"),
         sprint("{} [${}{}]", std::string(key.at("meaning")), std::string(key.at("variable")),
                fallback.empty() ? "" : ", else " + fallback)});
  }
  return flags;
}

Owned<embercl_core> make_core(const Settings& settings) {
  auto core = receive<embercl_core>(embercl_core_create);
  for (const auto& [key, value] : settings) {
    if (embercl_core_set(core.get(), key.c_str(), value.c_str()) != EMBERCL_OK) {
      throw UsageError(embercl_last_error());
    }
  }
  check(embercl_core_set_log_callback(core.get(), on_log, nullptr));
  check(embercl_core_set_progress_callback(core.get(), on_progress, nullptr));
  return core;
}

std::string setting_in_force(const Settings& settings, const char* key) {
  return receive<char>(embercl_core_get, make_core(settings).get(), key).get();
}

std::string required_cache_dir(const Settings& settings, std::string_view need) {
  std::string folder = setting_in_force(settings, "cache_dir");
  if (folder.empty())
    throw UsageError(sprint("{}: give --cache-dir or set EMBERCL_CACHE_DIR", need));
  return folder;
}

std::vector<embercl_input_shape> shape_arguments(const Shapes& shapes) {
  std::vector<embercl_input_shape> arguments;
  for (const auto& [name, shape] : shapes) {
    arguments.push_back({name.c_str(), shape.size(), shape.data()});
  }
  return arguments;
}

Json inspect_model(const Options& options, const Shapes& shapes) {
  const auto arguments = shape_arguments(shapes);
  return receive_report(embercl_core_inspect, make_core(options.settings).get(),
                        options.model.c_str(), arguments.data(), arguments.size());
}

}  // namespace embercl::command
