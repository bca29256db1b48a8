#include "plugin/hosts/onnxruntime/terminate_flag.hpp"

#include <array>
#include <cstring>
#include <optional>

namespace embercl::ort {
namespace {

thread_local const volatile bool* present_flag = nullptr;

// The host can set the flag but has no call that reads it. So this finds the one byte that setting
// it changes, in the part that the options have in every supported release.
std::optional<size_t> find_flag_offset(Api api) {
  OrtRunOptions* made = nullptr;
  api.check(api->CreateRunOptions(&made));
  const Owned<OrtRunOptions> options(made, api->ReleaseRunOptions);
  std::array<unsigned char, 64> before{};
  std::array<unsigned char, 64> after{};
  std::memcpy(before.data(), made, before.size());
  api.check(api->RunOptionsSetTerminate(made));
  std::memcpy(after.data(), made, after.size());
  for (size_t offset = 0; offset < before.size(); ++offset) {
    if (before[offset] == 0 && after[offset] == 1) return offset;
  }
  return std::nullopt;
}

}  // namespace

void note_run_start(Api api, const OrtRunOptions* options) {
  static const std::optional<size_t> offset = find_flag_offset(api);
  const auto* bytes = reinterpret_cast<const volatile bool*>(options);
  present_flag = offset && options != nullptr ? bytes + *offset : nullptr;
}

void note_run_end() { present_flag = nullptr; }

const volatile bool* terminate_flag() { return present_flag; }

}  // namespace embercl::ort
