// RunOptions.terminate, which the host itself looks at only between its nodes.
#pragma once

#include "plugin/hosts/onnxruntime/api.hpp"

namespace embercl::ort {

// Call these on the thread that runs a session, before and after.
void note_run_start(Api api, const OrtRunOptions* options);
void note_run_end();

// That of the run on this thread. Null if there is none.
const volatile bool* terminate_flag();

}  // namespace embercl::ort
