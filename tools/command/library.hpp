// The C API as the command uses it: failures are thrown, and reports are parsed.
#pragma once

#include <embercl/embercl.h>

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tools/command/options.hpp"

namespace embercl::command {

using Json = nlohmann::ordered_json;

struct Destroy {
  void operator()(embercl_core* core) const { embercl_core_destroy(core); }
  void operator()(embercl_model* model) const { embercl_model_destroy(model); }
  void operator()(embercl_request* request) const { embercl_request_destroy(request); }
  void operator()(char* text) const { embercl_free(text); }
};
template <class T>
using Owned = std::unique_ptr<T, Destroy>;

void check(embercl_status status);

// Calls a function of the API whose last parameter receives a new T.
template <class T, class Function, class... Arguments>
Owned<T> receive(Function function, Arguments... arguments) {
  T* result = nullptr;
  check(function(arguments..., &result));
  return Owned<T>(result);
}

Json parse_json(const char* text);
// Bytes that are not UTF-8, as a name from a model may have, are replaced.
std::string json_text(const Json& json, int indent = -1);

template <class Function, class... Arguments>
Json receive_report(Function function, Arguments... arguments) {
  return parse_json(receive<char>(function, arguments...).get());
}

// As `in_fresh_process`.
Json report_from_fresh_process(const std::function<Json()>& work);

std::vector<ConfigFlag> config_flags();

// A setting that the library refuses is a UsageError.
Owned<embercl_core> make_core(const Settings& settings);
// The value in force, which may come from the environment.
std::string setting_in_force(const Settings& settings, const char* key);
// Throws a UsageError that starts with `need` when there is none.
std::string required_cache_dir(const Settings& settings, std::string_view need);

// The result points into `shapes`.
std::vector<embercl_input_shape> shape_arguments(const Shapes& shapes);

Json inspect_model(const Options& options, const Shapes& shapes);

}  // namespace embercl::command
