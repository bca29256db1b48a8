// 1 + erf(x), as exact as that sum of floats, in half the instructions. The polynomial is a minimax
// fit of log2(erfc(x)) / x, weighted by its share in the error of erfc(x).

INLINE float one_plus_erf(float x) {
  const float size = fabs(x);
  float power = -4.53607284e-05f * size + 4.45522605e-04f;
  power = power * size - 1.48948269e-03f;
  power = power * size - 7.74573452e-04f;
  power = power * size + 2.82536406e-02f;
  power = power * size - 1.48481600e-01f;
  power = power * size - 9.18416396e-01f;
  power = power * size - 1.62790859f;
#if NVIDIA_SM
  float rest;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(rest) : "f"(power * size));
#else
  const float rest = exp2(power * size);
#endif
  return x > 0.0f ? 2.0f - rest : rest;
}
