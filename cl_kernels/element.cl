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

#if ELEMENT_IS_HALF && NVIDIA_SM
INLINE real4 widen_four(uint low, uint high) {
  return (real4)(half_to_float(low), half_to_float(low >> 16), half_to_float(high),
                 half_to_float(high >> 16));
}
#endif

// `from` is aligned to four elements.
INLINE real4 load_four(__global const element* from) {
#if ELEMENT_IS_HALF && NVIDIA_SM
  const uint2 bits = *(__global const uint2*)from;
  return widen_four(bits.x, bits.y);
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

// `width` is a constant: 1, 4 or 8, to which `from` is aligned. Unless `inside`, it reads nothing and
// gives zeros. Halves are widened after that choice, or each load would wait for the one before.
INLINE void load_run(__global const element* from, bool inside, real* to, int width) {
  if (width == 1) {
    to[0] = to_real(inside ? *from : 0);
    return;
  }
#if ELEMENT_IS_HALF
  uint4 bits = 0;
  if (inside && width == 4) bits.lo = *(__global const uint2*)from;
  if (inside && width == 8) bits = *(__global const uint4*)from;
#if NVIDIA_SM
  unpack_four(widen_four(bits.x, bits.y), to);
  if (width == 8) unpack_four(widen_four(bits.z, bits.w), to + 4);
#else
  unpack_four(vloada_half4(0, (const half*)&bits), to);
  if (width == 8) unpack_four(vloada_half4(1, (const half*)&bits), to + 4);
#endif
#else
  unpack_four(inside ? load_four(from) : (real4)0, to);
  if (width == 8) unpack_four(inside ? load_four(from + 4) : (real4)0, to + 4);
#endif
}
