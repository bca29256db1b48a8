// For kernels in which `splits` work-groups share a result, on NVIDIA's GPUs from sm_70.

// The last work-group to arrive sees the stores of the others, and sets the counter back to 0.
INLINE bool arrives_last(int index, __local int* shared, PARAMETERS) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    int before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(TENSOR(arrivals) + index), "r"(splits - 1)
                 : "memory");
    *shared = before;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  asm volatile("" ::: "memory");
  return *shared == splits - 1;
}
