// The multiply part on Hopper's tensor cores. Each group of four warps computes 64 x TILE_N,
// reading both operands straight from local memory. TILE_K is 64.
//
// SM_90A(line) hides a line of PTX from the source build, and WGMMA(sums, a, b) is one instruction
// over the whole width, which transposes the right operand unless that is COMPRESSED. The selector
// defines both.

// Declared in PTX, because a source build allows only 48 KiB.
#define DECLARE_LOCAL_MEMORY(name)                                     \
  uint name##_address;                                                 \
  asm volatile("mov.u32 %0, 0;"                                        \
               SM_90A(".shared .align 1024 .b8 tiles[%1];")            \
               SM_90A("mov.u32 %0, tiles;")                            \
               : "=r"(name##_address)                                  \
               : "n"(LOCAL_BYTES));                                    \
  __local real* name = (__local real*)(size_t)name##_address

// Describes a matrix with 128-byte rows and permuted chunks: its address, the distance between
// blocks of 64 columns, and the distance between groups of eight rows, each in units of 16 bytes.
INLINE ulong matrix_descriptor(uint address) {
  const uint low = (address & 0x3ffff) / 16 | (TILE_K * 128 / 16) << 16;
  const uint high = 1024 / 16 | 1u << 30;
  return (ulong)high << 32 | low;
}

// Keeps the compiler from moving uses of the sums across the instructions that fence them.
INLINE void pin_sums(real* sums) {
#if SIGNED_BYTES
  UNROLLED(i, TILE_N / 2) asm volatile("" : "+r"(sums[i])::"memory");
#else
  UNROLLED(i, TILE_N / 2) asm volatile("" : "+f"(sums[i])::"memory");
#endif
}

INLINE void multiply_tile(real* sums, Tile tile, int k_begin, int k_end, __local real* memory,
                          PARAMETERS) {
  const uint ring = local_address(memory);
  const uint own_rows = (uint)get_local_id(0) / 128 * 64 * TILE_K * 2;
  const Feed feed = start_feed(tile, k_end, ARGUMENTS);
  fill_pipeline(&feed, k_begin, ring, ARGUMENTS);
  uint reading = 0;
  uint writing = (STAGES - 1) * STAGE_BYTES;
  ROLLED for (int first_k = k_begin; first_k < k_end; first_k += SLICE_K) {
    AWAIT_COPIES(STAGES - 2);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    LOCAL_BARRIER();

    const ulong left = matrix_descriptor(ring + reading + own_rows);
    const ulong right = matrix_descriptor(ring + reading + LEFT_BYTES);
    pin_sums(sums);
    asm volatile(SM_90A("wgmma.fence.sync.aligned;")::: "memory");
    UNROLLED(step, TILE_K / 16)
      WGMMA(sums, left + step * (32 / 16), right + step * ((COMPRESSED ? 32 : 16 * 128) / 16));
    asm volatile(SM_90A("wgmma.commit_group.sync.aligned;")::: "memory");
    // The tensor cores work while the next copies are issued.
    feed_slice(&feed, first_k + (STAGES - 1) * SLICE_K, ring + writing, ARGUMENTS);
    asm volatile(SM_90A("wgmma.wait_group.sync.aligned 0;")::: "memory");
    pin_sums(sums);

    writing = reading;
    reading = next_stage(reading);
  }
}

INLINE void stage_sums(const real* sums, int first_row, __local real* staged) {
  UNROLLED(j, TILE_N / 8)
    stage_fragment(sums + 4 * j, (uint)get_local_id(0) / 32 * 16, 8 * j, staged);
}
