// Hopper's tensor cores, which a group of four warps drives without waiting for them.
//
// SM_90A(line) hides a line of PTX from the source build. WGMMA(sums, a, b, keeps) is one
// instruction over 64 x TILE_N, which adds to the sums if the literal `keeps` is 1. The selector
// defines both.

// Declared in PTX, because a source build allows only 48 KiB.
#define DECLARE_LOCAL_MEMORY(name)                                  \
  uint name##_address;                                              \
  asm volatile("mov.u32 %0, 0;"                                    \
               SM_90A(".shared .align 1024 .b8 tiles[%1];")         \
               SM_90A("mov.u32 %0, tiles;")                         \
               : "=r"(name##_address)                               \
               : "n"(LOCAL_BYTES));                                 \
  __local real* name = (__local real*)(size_t)name##_address

// Describes a matrix with 128-byte rows and permuted chunks: its address, the distance between
// blocks of 64 columns, and the distance between groups of eight rows, each in units of 16 bytes.
INLINE ulong matrix_descriptor(uint address) {
  const uint low = (address & 0x3ffff) / 16 | (64 * 128 / 16) << 16;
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

// Lets the tensor cores see what this work-item has stored in local memory.
#define PUBLISH_STORES() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")

// The first two stand around a group of products. The last waits until at most `groups` are left.
#define BEGIN_PRODUCTS() asm volatile(SM_90A("wgmma.fence.sync.aligned;")::: "memory")
#define COMMIT_PRODUCTS() asm volatile(SM_90A("wgmma.commit_group.sync.aligned;")::: "memory")
#define AWAIT_PRODUCTS(groups) \
  asm volatile(SM_90A("wgmma.wait_group.sync.aligned %0;")::"n"(groups) : "memory")

// For gemm.cl, where each warp group has 64 rows of the tile.
#define STAGE_OWN_ROWS(sums, staged) \
  UNROLLED(j, TILE_N / 8) stage_fragment(sums + 4 * j, (uint)get_local_id(0) / 32 * 16, 8 * j, staged)
