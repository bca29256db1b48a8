// The matrix multiply for a few rows, where the time goes to reading the right operand once.
//
// Neighbouring work-items take neighbouring columns, PART_N each, and one in every LANES steps
// along k. The loads of STAGES such steps are under way at once. gemm_few.cl has the rest.

#define ACROSS (TILE_N / PART_N)
#define RUNS (PART_N / RIGHT_RUN)

// Clamped and not skipped, so that no branch keeps the loads apart.
INLINE int step_of(uint first, int stage, PARAMETERS) {
  return min(first + stage * LANES, (uint)k - 1);
}

INLINE void load_right(uint4* to, Tile tile, int first_column, uint first, PARAMETERS) {
  UNROLLED(stage, STAGES) {
    UNROLLED(run, RUNS) {
      const int column = min(tile.column + first_column + run * RIGHT_RUN, (n - 1) & -RIGHT_RUN);
      to[stage * RUNS + run] =
          load_words(tile.right + step_of(first, stage, ARGUMENTS) * right_pitch + column,
                     RIGHT_RUN * sizeof(element));
    }
  }
}

KERNEL {
  UNPACK_ARGUMENTS
  DECLARE_LOCAL_MEMORY(memory);
  const Tile tile = tile_at(get_group_id(0), ARGUMENTS);
  const int lane = get_local_id(0) / ACROSS;
  const int first_column = get_local_id(0) % ACROSS * PART_N;
  uint4 b[STAGES * RUNS];
  load_right(b, tile, first_column, lane, ARGUMENTS);
  start_tile(tile, memory, ARGUMENTS);

  real sums[SUMS];
  real lost[SUMS];
  UNROLLED(i, SUMS) sums[i] = lost[i] = 0;
  ROLLED for (uint first = lane;;) {
    real a[STAGES][TILE_M];
    UNROLLED(stage, STAGES) {
      UNROLLED(i, TILE_M)
        load_left(tile, i, step_of(first, stage, ARGUMENTS), a[stage] + i, 1, memory, ARGUMENTS);
    }
    UNROLLED(stage, STAGES) {
      if (first + stage * LANES >= k) continue;
      UNROLLED(j, PART_N) {
        const real weight = element_at(b[stage * RUNS + j / RIGHT_RUN], j % RIGHT_RUN);
        UNROLLED(i, TILE_M)
          ACCUMULATE(real, sums[i * PART_N + j], lost[i * PART_N + j], a[stage][i] * weight);
      }
    }
    first += STAGES * LANES;
    if (first >= k) break;
    load_right(b, tile, first_column, first, ARGUMENTS);
  }
  finish_tile(sums, tile, lane, first_column, memory, ARGUMENTS);
}
