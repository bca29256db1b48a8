// What every kernel starts with.
//
// The selector defines GROUP_SIZE, NVIDIA_SM (0 elsewhere), and PARAMETERS and ARGUMENTS, which
// list the kernel's arguments so that a function can take them all. Numbers arrive packed, and
// UNPACK_ARGUMENTS gives them their names. What INLINE or typedef declares gets a name of its own in
// a shared program.

// PoCL prints a count of warnings to the host's standard error. Ours are intended: unrolling is
// only a wish, the test for NaN serves integers too, and no wide vector crosses a real call.
#if defined(__clang__) && !NVIDIA_SM
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wtautological-compare"
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#endif

#define INLINE static inline __attribute__((always_inline))
#define KERNEL \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void KERNEL_NAME(SIGNATURE)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define ROLLED _Pragma("unroll 1")
#define LOCAL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

// Tensors share large buffers, so each comes as a buffer and an offset.
#define TENSOR(name) (name##_base + name##_bytes / sizeof(*name##_base))

// Division of a non-negative int by an argument passed as a divisor. TAKE_REMAINDER leaves the
// quotient in `x`.
#define DIVIDE(x, name) divide(x, name##_magic, name##_shift)
#define TAKE_REMAINDER(x, name) take_remainder(&(x), name, name##_magic, name##_shift)

INLINE int divide(int x, int magic, int shift) {
  return (mul_hi((uint)x, (uint)magic) + (uint)x) >> shift;
}

INLINE int take_remainder(int* x, int divisor, int magic, int shift) {
  const int whole = *x;
  *x = divide(whole, magic, shift);
  return whole - *x * divisor;
}

// Halves are held as their bits, which needs no extension.
INLINE float half_to_float(ushort bits) {
#if NVIDIA_SM
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  return vload_half(0, (const half*)&bits);
#endif
}

INLINE ushort float_to_half(float value) {
  ushort bits;
#if NVIDIA_SM
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
  vstore_half_rte(value, 0, (half*)&bits);
#endif
  return bits;
}

INLINE float clamp_keeping_nan(float value, float low, float high) {
#if NVIDIA_SM >= 80
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(low));
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(high));
  return value;
#else
  value = value < low ? low : value;
  return value > high ? high : value;
#endif
}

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

INLINE void report_unless(bool condition, __global int* fault, int code) {
  if (!condition) atomic_max(fault, code);
}
