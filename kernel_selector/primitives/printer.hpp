// Views, expressions and primitives as text for people. The format may change.
#pragma once

#include <string>

#include "kernel_selector/primitives/primitive.hpp"

namespace embercl {

// Such as "b3:f32[batch,16]", with its strides and offset unless it is row-major from the start.
std::string view_text(const View& view);

// A line for each term. Each starts with `indent`.
std::string expr_text(const Expr& expr, std::string_view indent);

std::string primitive_text(const Primitive& primitive);

}  // namespace embercl
