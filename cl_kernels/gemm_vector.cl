// The matrix multiply for a few rows, where the time goes to reading the right operand once.
//
// Neighbouring work-items take neighbouring columns, PART_N each, and one in every LANES steps
// along k. The loads of STAGES such steps are under way at once. gemm_few.cl has the rest.

#define ACROSS (TILE_N / PART_N)

KERNEL {
  UNPACK_ARGUMENTS
  DECLARE_LOCAL_MEMORY(memory);
  const Tile tile = tile_at(get_group_id(0), ARGUMENTS);
  const int lane = get_local_id(0) / ACROSS;
  const int first_column = get_local_id(0) % ACROSS * PART_N;
#if PROLOGUE
  UNROLLED(stage, STAGES) {
    fetch_ahead(tile.right + min(lane + stage * LANES, k - 1) * right_pitch +
                min(tile.column + first_column, n - 1));
  }
  compute_left(memory, ARGUMENTS);
#endif

  real sums[SUMS];
  real lost[SUMS];
  UNROLLED(i, SUMS) sums[i] = lost[i] = 0;
  ROLLED for (uint first = lane; first < k; first += STAGES * LANES) {
    real a[STAGES][TILE_M];
    real b[STAGES][PART_N];
    UNROLLED(stage, STAGES) {
      // Clamped and not skipped, so that no branch keeps the loads apart.
      const int step = min(first + stage * LANES, (uint)k - 1);
      UNROLLED(j, PART_N / RIGHT_RUN) {
        const int column = min(tile.column + first_column + j * RIGHT_RUN, (n - 1) & -RIGHT_RUN);
        load_run(tile.right + step * right_pitch + column, b[stage] + j * RIGHT_RUN, RIGHT_RUN);
      }
      UNROLLED(i, TILE_M) load_left(tile, i, step, a[stage] + i, 1, memory, ARGUMENTS);
    }
    UNROLLED(stage, STAGES) {
      if (first + stage * LANES >= k) continue;
      UNROLLED(i, SUMS)
        ACCUMULATE(real, sums[i], lost[i], a[stage][i / PART_N] * b[stage][i % PART_N]);
    }
  }
  finish_tile(sums, tile, lane, first_column, memory, ARGUMENTS);
}
