#include "base/os/terminal.hpp"

#include <unistd.h>

namespace embercl {

bool standard_error_is_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace embercl
