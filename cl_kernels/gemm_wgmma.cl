// The multiply part for halves and bytes on Hopper's tensor cores. Each warp group computes
// 64 x TILE_N, reading both operands straight from local memory. TILE_K is 64.

INLINE void multiply_tile(real* sums, Tile tile, int k_begin, int k_end, __local real* memory,
                          PARAMETERS) {
  const uint ring = local_address(memory);
  const uint own_rows = (uint)get_local_id(0) / 128 * 64 * ROW_BYTES;
  const Feed feed = start_feed(tile, k_end, ARGUMENTS);
  fill_pipeline(&feed, k_begin, ring, ARGUMENTS);
  uint reading = 0;
  uint writing = (STAGES - 1) * STAGE_BYTES;
  ROLLED for (int first_k = k_begin; first_k < k_end; first_k += SLICE_K) {
    AWAIT_COPIES(STAGES - 2);
    map_slice(tile, first_k, ring + reading, ARGUMENTS);
    PUBLISH_STORES();
    LOCAL_BARRIER();

    const ulong left = matrix_descriptor(ring + reading + own_rows);
    const ulong right = matrix_descriptor(ring + reading + LEFT_BYTES);
    pin_sums(sums);
    BEGIN_PRODUCTS();
    UNROLLED(step, TILE_K / 16)
      WGMMA(sums, left + step * (32 / 16), right + step * ((COMPRESSED ? 32 : 16 * 128) / 16), 1);
    COMMIT_PRODUCTS();
    // The tensor cores work while the next copies are issued.
    feed_slice(&feed, first_k + (STAGES - 1) * SLICE_K, ring + writing, ARGUMENTS);
    AWAIT_PRODUCTS(0);
    pin_sums(sums);

    writing = reading;
    reading = next_stage(reading);
  }
}

INLINE void stage_sums(const real* sums, int first_row, __local real* staged) {
  STAGE_OWN_ROWS(sums, staged);
}
