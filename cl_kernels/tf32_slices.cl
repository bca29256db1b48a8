// Multiplies a slice of 32 floats on Hopper's tensor cores. Unless CORRECTS, only the high parts of
// tf32.cl are used.
//
// The left operand is split into registers. The right comes as [TILE_N / 32][32][32], and is split
// into two planes of [TILE_N][32]. All have their chunks permuted as in gemm_pipeline.cl.

#define PLANE_BYTES (TILE_N * 128)
#define PARTS 16

INLINE uint chunk_at(uint row, uint chunk) { return row * 128 + (chunk ^ row % 8) * 16; }

// SPLITTING_WARPS neighbours call it.
INLINE void split_right(uint from, uint planes) {
  const uint id = get_local_id(0) % (32 * SPLITTING_WARPS);
  const uint lane = id % 32;
  uint bits[8 / SPLITTING_WARPS][TILE_N / 32][4];
  UNROLLED(i, 8 / SPLITTING_WARPS) {
    UNROLLED(j, 4) {
      const uint row = 4 * (id / 32 + i * SPLITTING_WARPS) + j;
      const uint address = from + chunk_at(row, lane / 4) + lane % 4 * 4;
      UNROLLED(block, TILE_N / 32)
        bits[i][block][j] = ((__local const uint*)(size_t)address)[block * 32 * 32];
    }
  }
  UNROLLED(i, 8 / SPLITTING_WARPS) {
    const uint chunk = id / 32 + i * SPLITTING_WARPS;
    UNROLLED(block, TILE_N / 32) {
      uint high[4];
      uint low[4];
      UNROLLED(j, 4) {
        high[j] = high_part(bits[i][block][j]);
        low[j] = low_part(bits[i][block][j], high[j]);
      }
      const uint to = planes + chunk_at(lane, chunk) + block * 32 * 128;
      store_chunk(to, high);
      if (CORRECTS) store_chunk(to + PLANE_BYTES, low);
    }
  }
}

// Each warp has 16 rows, the first of which is `first_row` of the whole operand.
INLINE void load_left(uint* bits, uint from, int batch, int first_row, int first_k, PARAMETERS) {
  const uint lane = get_local_id(0) % 32;
  const uint row = (uint)get_local_id(0) / 32 * 16 + lane % 16;
  UNROLLED(step, 4) load_matrices(bits + 4 * step, from + chunk_at(row, 2 * step + lane / 16));
#if MAPS_LEFT
  UNROLLED(i, PARTS) {
    float value = as_float(bits[i]);
    map_left(&value, batch, first_row + lane / 4 + i % 2 * 8, first_k + i / 2 * 4 + lane % 4, ARGUMENTS);
    bits[i] = as_uint(value);
  }
#endif
}

// The first line keeps the compiler from computing the parts between the products that read them.
#define MULTIPLY_PARTS(sums, parts, plane, keeps)                                                 \
  UNROLLED(i, PARTS) asm volatile("" : "+r"(parts[i])::"memory");                                 \
  BEGIN_PRODUCTS();                                                                               \
  WGMMA(sums, parts, matrix_descriptor(plane), keeps);                                            \
  UNROLLED(step, 3) WGMMA(sums, parts + 4 * step + 4, matrix_descriptor(plane) + 2 * step + 2, 1); \
  COMMIT_PRODUCTS()

// Tensor cores round their sums towards zero, so a slice's sums start afresh, and join the total by
// float additions. `left` is used up.
INLINE void multiply_slice(float* sums, float* corrections, uint* left, uint planes) {
  uint high[PARTS];
  UNROLLED(i, PARTS) high[i] = high_part(left[i]);
#if CORRECTS
  float recent[TILE_N / 2];
  UNROLLED(i, TILE_N / 2) asm volatile("" : "=f"(recent[i]));
  MULTIPLY_PARTS(recent, high, planes, 0);
  MULTIPLY_PARTS(corrections, high, planes + PLANE_BYTES, 1);
  UNROLLED(i, PARTS) left[i] = low_part(left[i], high[i]);
  MULTIPLY_PARTS(corrections, left, planes, 1);
  AWAIT_PRODUCTS(2);
  pin_sums(recent);
  UNROLLED(i, TILE_N / 2) sums[i] += recent[i];
#else
  MULTIPLY_PARTS(sums, high, planes, 1);
#endif
  AWAIT_PRODUCTS(0);
  pin_sums(CORRECTS ? corrections : sums);
}

INLINE void correct_sums(float* sums, const float* corrections) {
#if CORRECTS
  UNROLLED(i, TILE_N / 2) sums[i] = corrected(sums[i], corrections[i]);
#endif
}
