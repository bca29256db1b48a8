// How a warp group of gemm_tma.cl multiplies halves, straight from the ring.

INLINE void multiply_part(real* sums, uint ring, uint own_row, int first_row, uint slice, uint end,
                          PARAMETERS) {
  const uint first = slice;
  UNROLLED(block, BLOCKS) pin_sums(sums + block * TILE_N / 2);
  ROLLED do {
    await_phase(FILLED(ring, slice), PARITY(slice));
    if (WINDOWED) PUBLISH_STORES();
    const ulong left = matrix_descriptor(STAGE(ring, slice) + own_row * 128);
    const ulong right = matrix_descriptor(STAGE(ring, slice) + LEFT_BYTES);
    BEGIN_PRODUCTS();
    UNROLLED(step, TILE_K / 16) {
      UNROLLED(block, BLOCKS) {
        WGMMA(sums + block * TILE_N / 2, left + (block * 64 * 128 + step * 32) / 16,
              right + step * 16 * 128 / 16, 1);
      }
    }
    COMMIT_PRODUCTS();
    AWAIT_PRODUCTS(1);
    if (slice != first) release_stage(ring, slice - 1);
  } while (++slice != end);
  AWAIT_PRODUCTS(0);
  UNROLLED(block, BLOCKS) pin_sums(sums + block * TILE_N / 2);
  release_stage(ring, slice - 1);
}
