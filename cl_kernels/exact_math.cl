// Quotients and roots that are rounded as on a CPU.

#if NVIDIA_SM
INLINE float exact_quotient(float dividend, float divisor) {
  asm("div.rn.f32 %0, %0, %1;" : "+f"(dividend) : "f"(divisor));
  return dividend;
}

INLINE float exact_root(float x) {
  asm("sqrt.rn.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
// One step of Newton's method leaves an estimate less than 1 ulp off. Then the exact residuals of
// it and its neighbour tell which is nearer. Zeros, infinities and NaN are right from the start.
#define RETURN_REFINED(rough, slope, RESIDUAL)                                         \
  const float close = rough + RESIDUAL(rough) / (slope);                               \
  const float rest = RESIDUAL(close);                                                  \
  const float neighbour = nextafter(close, rest / (slope) * INFINITY);                 \
  const float best = fabs(RESIDUAL(neighbour)) < fabs(rest) ? neighbour : close;       \
  return fabs(close) > 0 ? best : rough
#define QUOTIENT_RESIDUAL(quotient) fma(quotient, -divisor, dividend)
#define ROOT_RESIDUAL(root) fma(root, -root, x)

INLINE float exact_quotient(float dividend, float divisor) {
  const float rough = dividend / divisor;
  RETURN_REFINED(rough, divisor, QUOTIENT_RESIDUAL);
}

INLINE float exact_root(float x) {
  const float rough = sqrt(x);
  RETURN_REFINED(rough, rough + rough, ROOT_RESIDUAL);
}
#endif
