// Powers of integers.

INLINE long integer_power(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  ulong product = 1;
  for (ulong left = exponent, square = base; left != 0; left >>= 1, square *= square) {
    if (left & 1) product *= square;
  }
  return product;
}

// 2^(log2(base) * exponent), rounded to an f64's 53 bits and then down. Not every device has f64,
// so this is in fixed point: the exponent and the logarithm count units of 2^-57.
INLINE long fixed_point_power(long base, ulong exponent) {
  const ulong whole = 63 - clz(base);
  if (whole * (exponent >> 50) >= 63 << 7) return LONG_MAX;
  // Each squaring gives one more bit of the logarithm.
  ulong mantissa = (ulong)base << (63 - whole), fraction = 0;
  ROLLED for (int bit = 63; bit > 0; --bit) {
    mantissa = mul_hi(mantissa, mantissa);
    fraction |= mantissa >> 63 << bit;
    mantissa <<= 1 - (mantissa >> 63);
  }
  const ulong logarithm = whole * exponent + mul_hi(fraction, exponent);
  if (logarithm >> 57 >= 63) return LONG_MAX;
  // The series of exp, at the logarithm's fraction times ln 2.
  const ulong natural = mul_hi(logarithm << 7, 0xb17217f7d1cf79abUL);
  ulong power = 1UL << 62;
  ROLLED for (int term = 20; term > 0; --term) power = (1UL << 62) + mul_hi(power, natural) / term;
  return min((power + 512) >> 10 << 10 >> (62 - (logarithm >> 57)), (ulong)LONG_MAX);
}
