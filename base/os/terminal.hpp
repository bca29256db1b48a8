// Whether a person is watching.
#pragma once

namespace embercl {

bool standard_error_is_terminal();

}  // namespace embercl
