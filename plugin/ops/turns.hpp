// Points on the unit circle, for the tables that the host writes.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>

namespace embercl {

// At `part` / `whole` of a turn, neither of which is negative. It is exact on the axes.
inline std::complex<double> turn_of(int64_t part, int64_t whole) {
  const int64_t quarters = part % whole * 4;
  std::complex<double> point =
      std::polar(1.0, std::numbers::pi / 2 * double(quarters % whole) / double(whole));
  for (int64_t i = 0; i < quarters / whole; ++i) point = {-point.imag(), point.real()};
  return point;
}

}  // namespace embercl
