#include "plugin/runtime/drivers/nvidia/ptx.hpp"

#include "base/error.hpp"
#include "kernel_selector/writer/kernel_source.hpp"

namespace embercl {

std::string_view ptx_target(std::string_view ptx) {
  const size_t line = ptx.find("\n.target");
  const size_t start = ptx.find("sm_", line);
  if (start == std::string_view::npos) fail(ErrorKind::device, "the binary is not PTX");
  return ptx.substr(start, ptx.find_first_of(", \t\r\n", start) - start);
}

bool remove_draft_exits(std::string& ptx) {
  bool is_draft = false;
  for (size_t at = 0; (at = ptx.find(draft_exit, at)) != std::string::npos; is_draft = true)
    ptx.erase(at, draft_exit.size());
  return is_draft;
}

std::string reveal_sm_90a(std::string ptx) {
  const std::string_view target = ptx_target(ptx);
  if (target != "sm_90" && target != "sm_90a") {
    fail(ErrorKind::device, "the compiler's target is {}, not sm_90", target);
  }
  ptx.replace(target.data() - ptx.data(), target.size(), "sm_90a");

  std::string revealed;
  size_t copied = 0;
  for (size_t at = ptx.find(sm_90a_marker); at != std::string::npos;
       at = ptx.find(sm_90a_marker, copied)) {
    revealed.append(ptx, copied, at - copied);
    copied = at + sm_90a_marker.size();
  }
  // A compiler that drops comments would leave a kernel that runs and computes nonsense.
  if (copied == 0) fail(ErrorKind::device, "the compiler kept none of the marked lines");
  return revealed.append(ptx, copied);
}

}  // namespace embercl
