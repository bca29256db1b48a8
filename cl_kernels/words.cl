// For kernels whose time goes to waiting for memory. They load the bits of all that they will need,
// do other work, and widen the bits only then.

// `bytes` is a constant power of two up to 16, to which `from` is aligned.
INLINE uint4 load_words(__global const void* from, int bytes) {
#if NVIDIA_SM >= 70
  if (bytes == 16) {
    uint x, y, z, w;
    // Volatile, so that the compiler does not move it to where its result is used.
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                 : "l"(from));
    return (uint4)(x, y, z, w);
  }
#endif
  if (bytes == 16) return *(__global const uint4*)from;
  if (bytes == 8) return (uint4)(*(__global const uint2*)from, 0, 0);
  if (bytes == 4) return (uint4)(*(__global const uint*)from, 0, 0, 0);
  return (uint4)(bytes == 2 ? *(__global const ushort*)from : *(__global const uchar*)from, 0, 0, 0);
}

INLINE uint word_at(uint4 words, int index) {
  return index == 0 ? words.x : index == 1 ? words.y : index == 2 ? words.z : words.w;
}

// For halves, and for elements of four bytes.
INLINE real element_at(uint4 words, int index) {
#if ELEMENT_IS_HALF
  return half_to_float(word_at(words, index / 2) >> index % 2 * 16);
#else
  return PASTE(as_, REAL)(word_at(words, index));
#endif
}
