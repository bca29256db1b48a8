// Floats as sums of two TF32 numbers, which have a float's range and 11 of its 24 bits.
//
// A product is high x high, plus the corrections high x low and low x high. Low parts are scaled by
// 2^10, the most that cannot overflow, and corrections have sums of their own.
// The low part of an infinity is NaN, but then the high parts alone give the right result.

// Tensor cores cut off the bits that TF32 lacks. This factor makes that round without a bias.
#define BEFORE_CUTTING 1.00034f

INLINE uint high_part(uint bits) {
  float raised;
  // Towards zero, so that the largest floats stay finite.
  asm("mul.rz.f32 %0, %1, %2;" : "=f"(raised) : "f"(as_float(bits)), "f"(BEFORE_CUTTING));
  return as_uint(raised) & 0xffffe000;
}

INLINE uint low_part(uint bits, uint high) {
  return as_uint((as_float(bits) - as_float(high)) * (0x1p10f * BEFORE_CUTTING));
}

INLINE float corrected(float sum, float correction) {
  return fabs(correction) < INFINITY ? fma(correction, 0x1p-10f, sum) : sum;
}
