// The load part of a matrix multiply whose right operand is COMPRESSED.
//
// `right` holds a row of codes of CODE_BITS for each column, `right_pitch` bytes apart. Each block of
// 2^block_shift codes has one of `scales`. CODING says what `levels` are:

#define CENTRED_CODES 0  // There are none.
#define PACKED_ZEROS 1   // A zero point for each block, packed as the codes are.
#define REAL_ZEROS 2     // The same as elements.
#define LISTED_CODES 3   // A float for each code. The first code of a byte is in its high bits.

#define CODE_MASK ((1 << CODE_BITS) - 1)

INLINE float zero_point(int column, int block, PARAMETERS) {
#if CODING == PACKED_ZEROS
  const uint byte = TENSOR(levels)[column * levels_pitch + block / (8 / CODE_BITS)];
  return byte >> block % (8 / CODE_BITS) * CODE_BITS & CODE_MASK;
#elif CODING == REAL_ZEROS
  return load_one(TENSOR(levels) + column * levels_pitch + block);
#else
  return 1 << (CODE_BITS - 1);
#endif
}

// The weights of a column from `first` on. `count` is the constant 4 or 8, and divides `first`.
INLINE void widen_codes(int column, uint first, float* to, int count, PARAMETERS) {
  __global const uchar* from = TENSOR(right) + column * right_pitch + first / (8 / CODE_BITS);
  uint words[2];
  if (count * CODE_BITS == 64) {
    const uint2 both = *(__global const uint2*)from;
    words[0] = both.x;
    words[1] = both.y;
  } else {
    words[0] = count * CODE_BITS == 32   ? *(__global const uint*)from
               : count * CODE_BITS == 16 ? *(__global const ushort*)from
                                         : *from;
  }
  const int block = first >> block_shift;
  const float scale = load_one(TENSOR(scales) + column * scales_pitch + block);
  const float zero = zero_point(column, block, ARGUMENTS);
  UNROLLED(i, 8) {
    if (i >= count) break;
#if CODING == LISTED_CODES
    to[i] = TENSOR(levels)[words[0] >> (i ^ 1) * CODE_BITS & CODE_MASK] * scale;
#else
    // 2^23 plus the code. GPUs convert integers at a fraction of the speed at which they subtract.
    const float raised =
        as_float((words[i * CODE_BITS / 32] >> i * CODE_BITS % 32 & CODE_MASK) | 0x4b000000);
    to[i] = (CODING == REAL_ZEROS ? raised - 0x1p23f - zero : raised - (0x1p23f + zero)) * scale;
#endif
  }
}
