#include "plugin/runtime/devices.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <tuple>

#include "base/error.hpp"
#include "plugin/runtime/fork_guard.hpp"
#include "plugin/runtime/opencl.hpp"

namespace embercl {
namespace {

// Some drivers pad their names with spaces.
template <class Query, class Object>
std::string info_text(Query query, Object object, cl_uint name) {
  return std::string(trimmed(query_text(query, object, name)));
}

std::string device_text(cl_device_id id, cl_device_info name) {
  return info_text(clGetDeviceInfo, id, name);
}

DeviceFacts query_facts(cl_device_id id, bool is_cpu) {
  DeviceFacts facts;
  facts.name = device_text(id, CL_DEVICE_NAME);
  facts.is_cpu = is_cpu;
  facts.compute_units = device_value<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  const size_t item_size =
      device_value<std::array<size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES)[0];
  facts.max_work_group_size =
      int64_t(std::min(item_size, device_value<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE)));
  facts.local_memory_bytes = device_value<cl_long>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  facts.max_allocation_bytes = device_value<cl_long>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  // Other drivers for NVIDIA's GPUs may offer this extension too, but do not take inline PTX.
  if (device_text(id, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") !=
          std::string::npos &&
      device_text(id, CL_DEVICE_VERSION).find("CUDA") != std::string::npos) {
    facts.nvidia_sm = int(10 * device_value<cl_uint>(id, nvidia_capability_major) +
                          device_value<cl_uint>(id, nvidia_capability_minor));
    facts.has_sm_90a = facts.nvidia_sm == 90;
  }
  return facts;
}

void check_usable(const Device& device) {
  const char* problem = nullptr;
  if (device.opencl_version.starts_with("OpenCL 1.0") ||
      device.opencl_version.starts_with("OpenCL 1.1")) {
    problem = "is older than OpenCL 1.2";
  } else if (device_value<cl_bool>(device.id, CL_DEVICE_AVAILABLE) == CL_FALSE) {
    problem = "is not available";
  } else if (device_value<cl_bool>(device.id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    problem = "has no compiler";
  } else if (device_value<cl_bool>(device.id, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
    problem = "is big-endian";
  }
  if (problem != nullptr) fail(ErrorKind::device, "\"{}\" {}", device.facts.name, problem);
}

std::vector<cl_device_id> platform_devices(cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND || (status == CL_SUCCESS && count == 0)) return {};
  check_cl(status, "list its devices");
  std::vector<cl_device_id> ids(count);
  check_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr),
           "list its devices");
  return ids;
}

struct Survey {
  std::vector<Device> devices;
  std::vector<std::string> problems;
  std::vector<std::string> empty_platforms;
};

std::string explain_empty_platform(const std::string& name) {
  // PoCL 3.1 lists no device, and says nothing, when it cannot create its own cache.
  const char* cause = name == "Portable Computing Language"
                          ? "It needs a writable folder for its own cache: set POCL_CACHE_DIR, "
                            "XDG_CACHE_HOME or HOME to one"
                          : "Check that its hardware is present, and that this user may open it";
  return sprint("{}: the driver is installed, but offers no device. {}", name, cause);
}

void survey_platform(cl_platform_id platform, Survey& survey) {
  std::string name = "a platform";
  const auto leave_out = [&](const Error& error) {
    survey.problems.push_back(sprint("{}: {}", name, error.what()));
  };
  try {
    name = info_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    const std::vector<cl_device_id> ids = platform_devices(platform);
    if (ids.empty()) survey.empty_platforms.push_back(name);
    for (cl_device_id id : ids) {
      try {
        survey.devices.push_back(describe_device(id));
      } catch (const Error& error) {
        leave_out(error);
      }
    }
  } catch (const Error& error) {
    leave_out(error);
  }
}

// On its first call, the loader that NVIDIA ships cuts this list at its first colon, in the
// environment itself. The host's child processes would then find only the first driver.
cl_int count_platforms(cl_uint& count) {
  constexpr const char* name = "OCL_ICD_FILENAMES";
  const char* drivers = std::getenv(name);
  const std::string before = drivers != nullptr ? drivers : "";
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (drivers != nullptr && before != drivers) setenv(name, before.c_str(), 1);
  return status;
}

Survey survey_devices() {
  require_loader();
  Survey survey;
  cl_uint count = 0;
  const cl_int status = count_platforms(count);
  if (status != CL_PLATFORM_NOT_FOUND_KHR) check_cl(status, "list the platforms");
  std::vector<cl_platform_id> platforms(status == CL_SUCCESS ? count : 0);
  if (!platforms.empty()) {
    check_cl(clGetPlatformIDs(count, platforms.data(), nullptr), "list the platforms");
  }
  for (cl_platform_id platform : platforms) survey_platform(platform, survey);
  for (const std::string& name : survey.empty_platforms) {
    survey.problems.push_back(explain_empty_platform(name));
  }

  // Compute units of different vendors are not comparable, so a GPU's own memory comes first.
  std::ranges::stable_sort(survey.devices, {}, [](const Device& device) {
    const int64_t speed = device.facts.is_cpu ? 0 : device.facts.compute_units * device.clock_mhz;
    return std::tuple(device.kind, device.shares_host_memory && !device.facts.is_cpu, -speed);
  });
  for (size_t i = 0; i < survey.devices.size(); ++i) survey.devices[i].index = i;
  return survey;
}

const Survey& device_survey() {
  note_driver_use();  // Before the lock that guards the next line.
  // Never destroyed, as threads may still use it while the process exits.
  static const Survey& survey = *new Survey(survey_devices());
  return survey;
}

}  // namespace

std::string_view kind_name(DeviceKind kind) {
  return std::array{"gpu", "accelerator", "cpu"}.at(size_t(kind));
}

Device describe_device(cl_device_id id) {
  require_loader();
  Device device;
  device.id = id;
  const auto type = device_value<cl_device_type>(id, CL_DEVICE_TYPE);
  device.kind = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceKind::gpu
                : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::cpu
                                                   : DeviceKind::accelerator;
  device.vendor = device_text(id, CL_DEVICE_VENDOR);
  device.vendor_id = device_value<cl_uint>(id, CL_DEVICE_VENDOR_ID);
  device.platform = info_text(
      clGetPlatformInfo, device_value<cl_platform_id>(id, CL_DEVICE_PLATFORM), CL_PLATFORM_NAME);
  device.driver_version = device_text(id, CL_DRIVER_VERSION);
  device.opencl_version = device_text(id, CL_DEVICE_VERSION);
  device.memory_bytes = device_value<cl_long>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  device.clock_mhz = device_value<cl_uint>(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  device.shares_host_memory = device_value<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE;
  device.facts = query_facts(id, device.kind == DeviceKind::cpu);
  check_usable(device);
  return device;
}

const std::vector<Device>& list_devices() {
  const Survey& survey = device_survey();
  if (!survey.devices.empty()) return survey.devices;
  if (!survey.problems.empty()) {
    fail(ErrorKind::device,
         "no usable OpenCL device was found. {}. A device of another maker needs that maker's "
         "driver, with its .icd file in /etc/OpenCL/vendors",
         join(survey.problems, ". "));
  }
  fail(ErrorKind::device,
       "no usable OpenCL device was found. Install your GPU's OpenCL driver (on Debian: "
       "nvidia-opencl-icd, intel-opencl-icd or mesa-opencl-icd), or pocl-opencl-icd to run on "
       "the CPU. A driver is found through its .icd file in /etc/OpenCL/vendors, which "
       "containers often lack");
}

const std::vector<std::string>& device_problems() { return device_survey().problems; }

const Device& choose_device(std::span<const Device> devices, std::string_view wanted,
                            const Log& log) {
  if (wanted.empty()) {
    const Device& best = devices.front();
    if (best.kind == DeviceKind::cpu) {
      log.warning("no OpenCL GPU was found, so the CPU device \"{}\" is used", best.facts.name);
    }
    return best;
  }
  // Up to two digits are an index. More, such as "4090", are part of a name.
  size_t index = 0;
  const char* end = wanted.data() + wanted.size();
  const bool is_index = wanted.size() <= 2 && std::from_chars(wanted.data(), end, index).ptr == end;
  const std::string part = lower_case(wanted);
  const auto has_part = [&](const std::string& text) {
    return !is_index && lower_case(text).find(part) != std::string::npos;
  };
  std::vector<std::string> choices;
  for (const Device& device : devices) {
    if (is_index ? device.index == index
                 : has_part(device.facts.name) || kind_name(device.kind) == part) {
      return device;
    }
    choices.push_back(sprint("{} \"{}\"", device.index, device.facts.name));
  }
  for (const Device& device : devices) {
    if (has_part(device.platform)) return device;
  }
  fail(ErrorKind::invalid_argument, "no device matches \"{}\". The devices are {}", wanted,
       join(choices));
}

}  // namespace embercl
