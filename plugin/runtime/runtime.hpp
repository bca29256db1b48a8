// A config, and the device that it chooses.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string_view>

#include "plugin/runtime/config.hpp"
#include "plugin/runtime/devices.hpp"

namespace embercl {

class Context;

// Told that `done` of `total` steps of a long task ("building" or "tuning") are finished. May be
// called from any thread.
using Progress = std::function<void(std::string_view task, size_t done, size_t total)>;

struct RuntimeOptions {
  Log::Sink log_sink;
  Progress progress;
  // The application's own context and one of its devices, in place of the config key `device`.
  cl_context context = nullptr;
  cl_device_id device = nullptr;
};

// Starts the driver on a thread of its own, so make it before reading the model. Any number of
// models and threads may share one.
class Runtime {
 public:
  explicit Runtime(Config config, RuntimeOptions options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  const Config& config() const { return config_; }
  const Log& log() const { return log_; }
  const Progress& progress() const { return progress_; }

  // These wait for the driver, and throw what went wrong with it. The device is known well before
  // its context exists.
  const Device& device() const { return device_.get(); }
  const std::shared_ptr<Context>& context() const { return started_.get().context; }
  double driver_seconds() const { return started_.get().seconds; }

  bool has_started() const;  // Whether `context` would return at once.

 private:
  struct Started {
    std::shared_ptr<Context> context;
    double seconds = 0;
  };

  Config config_;
  Log log_;
  Progress progress_;
  std::shared_future<Device> device_;
  std::shared_future<Started> started_;
};

}  // namespace embercl
