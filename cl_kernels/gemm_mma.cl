// The multiply part on NVIDIA's tensor cores through mma.sync. Each warp computes PART_M x PART_N.

#define DECLARE_LOCAL_MEMORY(name)                                         \
  __local float4 name##_vectors[LOCAL_BYTES / 16] __attribute__((aligned(128))); \
  __local real* name = (__local real*)name##_vectors

INLINE uint warp_row(void) { return (uint)get_local_id(0) / 32 / (TILE_N / PART_N) * PART_M; }

INLINE uint warp_column(void) { return (uint)get_local_id(0) / 32 % (TILE_N / PART_N) * PART_N; }

INLINE void multiply_stage(real* sums, uint stage) {
  const uint lane = get_local_id(0) % 32;
  UNROLLED(step, TILE_K / 16) {
    uint a[PART_M / 16][4];
    uint b[PART_N / 16][4];
    const uint left = stage + left_chunk(warp_row() + lane % 16, 2 * step + lane / 16);
    UNROLLED(i, PART_M / 16) load_matrices(a[i], left + i * 16 * TILE_K * 2);
    UNROLLED(j, PART_N / 16) {
#if COMPRESSED
      const uint column = warp_column() + 16 * j + lane / 16 * 8 + lane % 8;
      load_matrices(b[j], stage + LEFT_BYTES + left_chunk(column, 2 * step + lane / 8 % 2));
#else
      const uint right = stage + right_chunk(lane % 16, warp_column() / 8 + 2 * j + lane / 16);
      load_matrices_transposed(b[j], right + step * 16 * 128);
#endif
    }
    UNROLLED(i, PART_M / 16) {
      UNROLLED(j, PART_N / 8)
        multiply_fragments(sums + 4 * (i * PART_N / 8 + j), a[i], b[j / 2] + j % 2 * 2);
    }
  }
}

INLINE void multiply_tile(real* sums, Tile tile, int k_begin, int k_end, __local real* memory,
                          PARAMETERS) {
  const uint ring = local_address(memory);
  const Feed feed = start_feed(tile, k_end, ARGUMENTS);
  fill_pipeline(&feed, k_begin, ring, ARGUMENTS);
  uint reading = 0;
  uint writing = (STAGES - 1) * STAGE_BYTES;
  ROLLED for (int first_k = k_begin; first_k < k_end; first_k += SLICE_K) {
    AWAIT_COPIES(STAGES - 2);
    map_slice(tile, first_k, ring + reading, ARGUMENTS);
    LOCAL_BARRIER();
    feed_slice(&feed, first_k + (STAGES - 1) * SLICE_K, ring + writing, ARGUMENTS);
    multiply_stage(sums, ring + reading);
    writing = reading;
    reading = next_stage(reading);
  }
}

INLINE void stage_sums(const real* sums, int first_row, __local real* staged) {
  const uint row = warp_row() - first_row;
  if (row >= STAGED_ROWS) return;
  UNROLLED(i, PART_M / 16) {
    UNROLLED(j, PART_N / 8) {
      stage_fragment(sums + 4 * (i * PART_N / 8 + j), row + 16 * i, warp_column() + 8 * j, staged);
    }
  }
}
