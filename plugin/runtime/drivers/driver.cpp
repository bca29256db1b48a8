#include "plugin/runtime/drivers/driver.hpp"

#include <algorithm>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/os/environment.hpp"

namespace embercl {
namespace {

// Drivers add these to the build options, or change their code generation by them.
std::string compiler_environment() {
  std::string text;
  for (const char* name :
       {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND", "OCLGRIND_BUILD_OPTIONS",
        "POCL_EXTRA_BUILD_FLAGS", "POCL_WORK_GROUP_METHOD"}) {
    if (const auto value = environment_variable(name)) text += sprint("{}={}\n", name, *value);
  }
  return text;
}

std::string build_log(const cl::Program& program, const cl::Device& device) {
  constexpr size_t max_bytes = 4000;
  try {
    const auto log = query_text(clGetProgramBuildInfo, program(), device(), CL_PROGRAM_BUILD_LOG);
    return std::string(trimmed(log).substr(0, max_bytes));
  } catch (const Error&) {
    return {};  // The build's own status says more than this one.
  }
}

}  // namespace

Driver::Driver(cl::Context context, cl::Device device)
    : context_(std::move(context)), device_(std::move(device)) {
  auto* platform = device_value<cl_platform_id>(device_(), CL_DEVICE_PLATFORM);
  const auto of_device = [&](cl_uint name) { return query_text(clGetDeviceInfo, device_(), name); };
  const std::string platform_name = query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  const std::string platform_version = query_text(clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
  identity_.device = of_device(CL_DEVICE_NAME);
  identity_.version = of_device(CL_DRIVER_VERSION);
  identity_.digest =
      digest_fields({platform_name, platform_version, of_device(CL_DEVICE_VENDOR), identity_.device,
                     of_device(CL_DEVICE_VERSION), identity_.version, compiler_environment()})
          .hex();

  gives_ptx_ = platform_name.starts_with("NVIDIA");
  compiles_at_launch_ = platform_name == "Portable Computing Language";
  // PoCL and Oclgrind compile under one lock, so threads gain nothing there.
  if (!compiles_at_launch_ && platform_name != "Oclgrind") {
    build_threads_ = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, 8);
  }
  turns_ = LaunchTurns::of_platform(platform_version);
}

Driver::~Driver() {
  if (turns_ != nullptr) turns_->forget(context_());
}

std::string Driver::launch_variant(std::string_view kernel, size_t groups, size_t group_size) {
  constexpr size_t small_grid_limit = 65535;  // PoCL has a variant for launches narrower than this.
  const bool small = groups * group_size < small_grid_limit;
  return sprint("{}/{}/{}", kernel, group_size, small ? "small" : "large");
}

Driver::Built Driver::build(cl::Program program, cl_int status, const std::string& options) const {
  if (status != CL_SUCCESS) return {.status = status, .fault = cl_status_text(status)};
  status = clBuildProgram(program(), 1, &device_(), options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return {.program = std::move(program)};

  const std::string log = build_log(program, device_);
  return {.status = status, .fault = cl_status_text(status) + (log.empty() ? "" : "\n" + log)};
}

Driver::Built Driver::build_source(const std::string& source, const std::string& options) const {
  const char* text = source.c_str();
  const size_t size = source.size();
  cl_int status = CL_SUCCESS;
  cl::Program program(clCreateProgramWithSource(context_(), 1, &text, &size, &status));
  return build(std::move(program), status, options);
}

Driver::Built Driver::load_binary(std::string_view binary, const std::string& options,
                                  const std::string& kernel) const {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  cl_int binary_status = CL_SUCCESS;
  cl::Program program(
      clCreateProgramWithBinary(context_(), 1, &device_(), &size, &bytes, &binary_status, &status));
  Built built = build(std::move(program), status != CL_SUCCESS ? status : binary_status, options);
  if (built.status != CL_SUCCESS) return built;
  const cl::Kernel probe(clCreateKernel(built.program(), kernel.c_str(), &status));
  if (status != CL_SUCCESS) return {.status = status, .fault = cl_status_text(status)};
  return built;
}

std::string Driver::take_binary(const cl::Program& program) const {
  const auto stopped = turns_ != nullptr ? turns_->stop() : std::unique_lock<std::mutex>();
  const auto query = [&](cl_uint name, auto& values) {
    check_cl(clGetProgramInfo(program(), name, values.size() * sizeof(values[0]),  // NOLINT
                              values.data(), nullptr),
             "give a program's binary");
  };
  // An application's context may hold more devices than the one that the program is built for.
  std::vector<cl_uint> count(1);
  query(CL_PROGRAM_NUM_DEVICES, count);
  std::vector<cl_device_id> devices(count[0]);
  query(CL_PROGRAM_DEVICES, devices);
  std::vector<size_t> sizes(devices.size());
  query(CL_PROGRAM_BINARY_SIZES, sizes);
  std::vector<std::string> binaries(devices.size());
  std::vector<char*> places;
  for (size_t i = 0; i < devices.size(); ++i) {
    binaries[i].resize(sizes[i]);
    places.push_back(binaries[i].data());
  }
  query(CL_PROGRAM_BINARIES, places);

  const size_t ours = devices.size() == 1
                          ? 0
                          : std::find(devices.begin(), devices.end(), device_()) - devices.begin();
  if (ours == devices.size() || binaries[ours].empty()) {
    fail(ErrorKind::device, "the driver gives no binary");
  }
  return std::move(binaries[ours]);
}

cl_int Driver::launch(cl_command_queue queue, cl_kernel kernel, size_t items, size_t group_size,
                      cl_event* event) const {
  if (turns_ != nullptr) return turns_->launch(context_(), queue, kernel, items, group_size, event);
  return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &group_size, 0, nullptr, event);
}

}  // namespace embercl
