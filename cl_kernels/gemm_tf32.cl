// The multiply part for floats on Hopper's tensor cores. Each warp group computes 64 x TILE_N. The
// planes of the right operand lie after the ring.

INLINE void multiply_tile(real* sums, Tile tile, int k_begin, int k_end, __local real* memory,
                          PARAMETERS) {
  const uint ring = local_address(memory);
  const uint planes = ring + STAGES * STAGE_BYTES;
  const Feed feed = start_feed(tile, k_end, ARGUMENTS);
  float corrections[TILE_N / 2] = {0};
  uint stage = 0;
  // The first rounds only fill the ring. Each later one refills the stage that it has read.
  ROLLED for (int first_k = k_begin - STAGES * TILE_K; first_k < k_end; first_k += TILE_K) {
    uint left[PARTS];
    if (first_k >= k_begin) {
      AWAIT_COPIES(STAGES - 1);
      LOCAL_BARRIER();
      split_right(ring + stage + LEFT_BYTES, planes);
      load_left(left, ring + stage, tile.batch, tile.row + (uint)get_local_id(0) / 32 * 16, first_k,
                ARGUMENTS);
      PUBLISH_STORES();
      LOCAL_BARRIER();
    }
    feed_slice(&feed, first_k + STAGES * TILE_K, ring + stage, ARGUMENTS);
    if (first_k >= k_begin) multiply_slice(sums, corrections, left, planes);
    stage = next_stage(stage);
  }
  correct_sums(sums, corrections);
}

INLINE void stage_sums(const real* sums, int first_row, __local real* staged) {
  STAGE_OWN_ROWS(sums, staged);
}
