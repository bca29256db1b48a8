// A model that has been compiled and run once, and what that cost.
#pragma once

#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "tools/command/inputs.hpp"
#include "tools/command/library.hpp"

namespace embercl::command {

class StartedModel {
 public:
  // Requests borrow the inputs.
  StartedModel(const Settings& settings, const std::string& path, const Inputs& inputs);

  const CompiledModel& model() const { return model_; }
  Request& request() { return request_; }

  Request new_request(const Inputs& inputs) const;
  void run_again(const Inputs& inputs);

  // Of the last run, in the model's order.
  std::vector<TensorView> outputs() const;

  // The library's report on the model, with the first run's times and the last run's launches.
  Json report() const;

 private:
  void set_inputs(Request& request, const Inputs& inputs) const;

  // These four are in the order in which a start goes through them.
  Stopwatch starting_;
  CompiledModel model_;
  Stopwatch running_;
  Request request_;
  double first_run_seconds_ = 0;
  double total_seconds_ = 0;
};

// Such as "2 programs built, 7 from the cache".
std::string programs_text(const Json& programs);

}  // namespace embercl::command
