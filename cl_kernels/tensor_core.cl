// NVIDIA's instructions for halves, bytes and TF32, from sm_80 on. Local memory is addressed in bytes.

INLINE uint local_address(__local const void* pointer) { return (uint)(size_t)pointer; }

// Starts a copy of 16 bytes to local memory. Unless `inside`, it reads nothing and writes zeros.
// `via_l1` is for data that the compute unit will soon copy again.
INLINE void copy_async(uint to, __global const void* from, bool inside, bool via_l1) {
  asm volatile("{ .reg .pred via_l1; setp.ne.u32 via_l1, %3, 0;"
               "@via_l1 cp.async.ca.shared.global [%0], [%1], 16, %2;"
               "@!via_l1 cp.async.cg.shared.global [%0], [%1], 16, %2; }" ::"r"(to),
               "l"(from), "r"(inside ? 16 : 0), "r"((int)via_l1)
               : "memory");
}

INLINE void store_chunk(uint to, const uint* words) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(words[0]), "r"(words[1]),
               "r"(words[2]), "r"(words[3])
               : "memory");
}

// Closes a group of copies, and waits until at most `groups` of this work-item's are under way.
#define COMMIT_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(groups) asm volatile("cp.async.wait_group %0;" ::"n"(groups) : "memory")

// Loads four 8 x 8 matrices. Each lane of the warp gives the address of one row of one of them.
INLINE void load_matrices(uint* to, uint from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(from)
               : "memory");
}

INLINE void load_matrices_transposed(uint* to, uint from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(from)
               : "memory");
}

// sums[16 x 8] += a[16 x 16] * b[16 x 8], across a warp. A lane holds columns 2 * (lane % 4) and
// the next, of row lane / 4 and then of the row 8 below. Two bytes lie where one half would,
// and a float where two would.
INLINE void multiply_fragments(real* sums, const uint* a, const uint* b) {
#ifdef BYTE_TYPES
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32." BYTE_TYPES ".s32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#elif !ELEMENT_IS_HALF
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#endif
}

INLINE uint pack_halves(float low, float high) {
  uint packed;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
  return packed;
}
