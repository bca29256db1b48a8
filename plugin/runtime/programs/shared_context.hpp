// A context that models share, with the programs built in it.
#pragma once

#include <memory>

#include "plugin/runtime/device/context.hpp"
#include "plugin/runtime/programs/program_pool.hpp"

namespace embercl {

// Any thread may call it.
class SharedContext : public Context {
 public:
  // The one context of this process for the device. It lasts as long as the process.
  static std::shared_ptr<SharedContext> of_device(const Device& device);
  // The programs of that context, without waiting for it.
  static ProgramPool programs_of_device(const Device& device);
  // Retains an application's context. Those who hold the result for one context share it.
  static std::shared_ptr<SharedContext> of_application(cl_context context, const Device& device);

  SharedContext(const cl::Context& context, const Device& device, ProgramPool programs);

  const ProgramPool& programs() const { return programs_; }

 private:
  ProgramPool programs_;
};

}  // namespace embercl
