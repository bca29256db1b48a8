// What all functions of the C API share: their objects, and the way out for errors and text.
#pragma once

#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "embercl/embercl.h"
#include "plugin/runtime/device/fork_guard.hpp"
#include "plugin/runtime/execution/model.hpp"
#include "plugin/runtime/execution/request.hpp"

struct embercl_core {
  struct Settings {
    embercl::Options options;
    embercl::RuntimeOptions runtime;
  };

  Settings snapshot() const {
    const std::lock_guard lock(mutex);
    return settings;
  }

  mutable std::mutex mutex;
  Settings settings;
};

struct embercl_model {
  // What an embercl_port points to.
  struct PortArrays {
    embercl::Shape shape;
    std::vector<const char*> symbols;
  };

  embercl::Model model;
  double read_seconds = 0;
  double compile_seconds = 0;
  std::vector<embercl::Value> folded_initializers;  // That could have been inputs.
  std::vector<PortArrays> inputs;
  std::vector<PortArrays> outputs;
};

struct embercl_request {
  embercl::Request request;
};

namespace embercl {

// Call it in a handler. Keeps the message for `embercl_last_error`.
embercl_status status_of_current_exception() noexcept;

template <class Work>
embercl_status guarded(const Work& work) noexcept {
  try {
    check_not_forked();
    work();
    return EMBERCL_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

template <class T>
T* required(T* argument, std::string_view name) {
  if (argument == nullptr) fail(ErrorKind::invalid_argument, "the argument `{}` is null", name);
  return argument;
}

// An array of no elements may be null.
template <class T>
std::span<const T> required_array(const T* elements, size_t count, std::string_view name) {
  return {count == 0 ? nullptr : required(elements, name), count};
}

// Gives the caller, to be freed with `embercl_free`, the text that `make` returns.
embercl_status return_text(char** result, const std::function<std::string()>& make) noexcept;

}  // namespace embercl
