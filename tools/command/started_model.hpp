// A model that has been compiled and run once, and what that cost.
#pragma once

#include <string>
#include <vector>

#include "tools/command/inputs.hpp"
#include "tools/command/library.hpp"

namespace embercl::command {

class StartedModel {
 public:
  // Requests borrow the inputs.
  StartedModel(const Settings& settings, const std::string& path, const Inputs& inputs);

  embercl_model* model() const { return model_.get(); }
  embercl_request* request() const { return request_.get(); }

  Owned<embercl_request> new_request(const Inputs& inputs) const;
  void run_again(const Inputs& inputs);

  // Of the last run, in the model's order.
  std::vector<embercl_tensor> outputs() const;

  // The library's report on the model, with the first run's times and the last run's launches.
  Json report() const;

 private:
  void set_inputs(embercl_request* request, const Inputs& inputs) const;

  Owned<embercl_model> model_;
  Owned<embercl_request> request_;
  double first_run_seconds_ = 0;
  double total_seconds_ = 0;
};

// Such as "2 programs built, 7 from the cache".
std::string programs_text(const Json& programs);

}  // namespace embercl::command
