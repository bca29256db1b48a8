// The local memory of gemm_tma.cl: a ring of STAGES that are laid out as in gemm_pipeline.cl, room
// for each multiplying warp's tail, drafts of two maps, and barriers for each stage. Slices are
// numbered through all of a work-group's tiles.

#define BLOCKS (PART_M / 64)
#define LEFT_BYTES (TILE_M * 128)
#define RIGHT_BYTES (TILE_N * 128)
#define STAGE_BYTES (LEFT_BYTES + RIGHT_BYTES * (ELEMENT_IS_HALF ? 1 : 3))
#define STAGED_AT_BYTE (STAGES * STAGE_BYTES)
#define DRAFTS_AT_BYTE (STAGED_AT_BYTE + 8 * STAGED_ROWS * STAGED_COLUMNS * 4)

#define STAGE(ring, slice) (ring + (slice) % STAGES * STAGE_BYTES)
#define PARITY(slice) ((slice) / STAGES & 1)
#define FILLED(ring, slice) (ring + DRAFTS_AT_BYTE + 256 + (slice) % STAGES * 32)
#define SPLIT(ring, slice) (FILLED(ring, slice) + 8)
#define EMPTIED(ring, slice) (FILLED(ring, slice) + 16)

// Each multiplying warp calls it.
INLINE void release_stage(uint ring, uint slice) {
  if (get_local_id(0) % 32 == 0) arrive(EMPTIED(ring, slice));
}
