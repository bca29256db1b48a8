// How gemm_tma.cl multiplies floats. Two warps of their own split the right operand, into the rest
// of its stage. The warp groups that multiply split the left in registers, each while the other's
// products run.

INLINE void split_slices(uint ring, uint count) {
  ROLLED for (uint slice = 0; slice < count; ++slice) {
    await_phase(FILLED(ring, slice), PARITY(slice));
    const uint right = STAGE(ring, slice) + LEFT_BYTES;
    split_right(right, right + PLANE_BYTES);
    PUBLISH_STORES();
    arrive(SPLIT(ring, slice));
  }
}

INLINE void multiply_part(real* sums, uint ring, uint own_row, int first_row, uint slice, uint end,
                          PARAMETERS) {
  const uint first = slice;
  float corrections[TILE_N / 2] = {0};
  ROLLED do {
    uint left[PARTS];
    await_phase(FILLED(ring, slice), PARITY(slice));
    load_left(left, STAGE(ring, slice), 0, first_row, (slice - first) * TILE_K, ARGUMENTS);
    await_phase(SPLIT(ring, slice), PARITY(slice));
    multiply_slice(sums, corrections, left, STAGE(ring, slice) + LEFT_BYTES + PLANE_BYTES);
    release_stage(ring, slice);
  } while (++slice != end);
  correct_sums(sums, corrections);
}
