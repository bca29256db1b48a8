// Loads for the direct inputs of a kernel, which are stored as ELEMENT and computed on as REAL.
// The two differ if ELEMENT_IS_HALF, and for bytes that are summed as ints.

typedef ELEMENT element;
typedef REAL real;
typedef PASTE(REAL, 4) real4;

INLINE real to_real(element stored) {
#if ELEMENT_IS_HALF
  return half_to_float(stored);
#else
  return stored;
#endif
}

INLINE real load_one(__global const element* from) { return to_real(*from); }

// `from` is aligned to four elements.
INLINE real4 load_four(__global const element* from) {
#if ELEMENT_IS_HALF && NVIDIA_SM
  const uint2 bits = *(__global const uint2*)from;
  return (real4)(half_to_float(bits.x), half_to_float(bits.x >> 16), half_to_float(bits.y),
                 half_to_float(bits.y >> 16));
#elif ELEMENT_IS_HALF
  return vloada_half4(0, (__global const half*)from);
#else
  if (sizeof(element) == sizeof(real)) return *(__global const real4*)from;
  const uint bytes = *(__global const uint*)from;
  return (real4)((element)bytes, (element)(bytes >> 8), (element)(bytes >> 16),
                 (element)(bytes >> 24));
#endif
}

INLINE void unpack_four(real4 four, real* to) {
  to[0] = four.x;
  to[1] = four.y;
  to[2] = four.z;
  to[3] = four.w;
}

// `width` is a constant: 1, or a multiple of 4 to which `from` is aligned.
INLINE void load_run(__global const element* from, real* to, int width) {
#if ELEMENT_IS_HALF && NVIDIA_SM
  if (width == 8) {
    const uint4 bits = *(__global const uint4*)from;
    const uint words[4] = {bits.x, bits.y, bits.z, bits.w};
    UNROLLED(i, 8) to[i] = half_to_float(words[i / 2] >> i % 2 * 16);
    return;
  }
#endif
  if (width == 1) to[0] = load_one(from);
  if (width >= 4) unpack_four(load_four(from), to);
  if (width == 8) unpack_four(load_four(from + 4), to + 4);
}
