// The tiled matrix multiply, [batch, m, k] x [batch, k, n], that also serves convolution.
//
// A work-group computes one TILE_M x TILE_N tile. gemm_rows.cl finds the left operand. One of
// gemm_fma.cl, gemm_mma.cl and gemm_wgmma.cl gives DECLARE_LOCAL_MEMORY, multiply_tile and
// stage_sums. The finished tile passes through local memory, STAGED_ROWS rows at a time, so that
// the tail is compiled few times and reads and writes whole lines.
//
// When there are too few tiles, `splits` work-groups each take `split_k` of the k axis. Their sums
// are added in a fixed order: by the last to finish if COMBINES_IN_ONE_LAUNCH, and else by a second
// launch with a `split_k` of 0. With LONG_SUMS, each goes through its share in blocks.

#define SUMS (TILE_M * TILE_N / GROUP_SIZE)
#define STAGED_RUNS (STAGED_ROWS * TILE_N / TAIL_WIDTH / GROUP_SIZE)
// How many runs a work-item loads for before it stores the first.
#define RUNS_IN_FLIGHT (STAGED_RUNS < 4 ? STAGED_RUNS : 4)

INLINE void multiply_share(real* sums, Tile tile, int k_begin, int k_end, __local real* memory,
                           PARAMETERS) {
#if LONG_SUMS
  volatile BlockSum blocks[SUMS];
  clear_blocks(blocks, SUMS);
  ROLLED for (int first = k_begin; first < k_end; first += BLOCK_TERMS) {
    UNROLLED(i, SUMS) sums[i] = 0;
    multiply_tile(sums, tile, first, first + min(BLOCK_TERMS, k_end - first), memory, ARGUMENTS);
    UNROLLED(i, SUMS) sums[i] = add_block(blocks + i, 1.0f, sums[i]);
    LOCAL_BARRIER();
  }
#else
  multiply_tile(sums, tile, k_begin, k_end, memory, ARGUMENTS);
#endif
}

INLINE __global real4* own_partials(int tile_index, int split, PARAMETERS) {
  return (__global real4*)TENSOR(partials) +
         (tile_index * splits + split) * (SUMS / 4 * GROUP_SIZE) + get_local_id(0);
}

INLINE void save_partials(const real* sums, int tile_index, int split, PARAMETERS) {
  __global real4* to = own_partials(tile_index, split, ARGUMENTS);
  UNROLLED(i, SUMS / 4) {
    to[i * GROUP_SIZE] = (real4)(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]);
  }
}

INLINE void add_partials(real* sums, int tile_index, PARAMETERS) {
  UNROLLED(i, SUMS) sums[i] = 0;
#if SUMS <= 32
  _Pragma("unroll 2")
#else
  ROLLED
#endif
  for (int split = 0; split < splits; ++split) {
    __global const real4* from = own_partials(tile_index, split, ARGUMENTS);
    UNROLLED(i, SUMS / 4) {
      real four[4];
      unpack_four(from[i * GROUP_SIZE], four);
      UNROLLED(j, 4) sums[4 * i + j] += four[j];
    }
  }
}

// Applies the tail to the staged rows, which start at `first_row` of the output.
INLINE void store_staged(__local const real* staged, Tile tile, int first_row, float* largest,
                         PARAMETERS) {
  ROLLED for (int first = 0; first < STAGED_RUNS; first += RUNS_IN_FLIGHT) {
    tail_value values[RUNS_IN_FLIGHT][TAIL_WIDTH];
    int rows[RUNS_IN_FLIGHT];
    int columns[RUNS_IN_FLIGHT];
    UNROLLED(i, RUNS_IN_FLIGHT) {
      const uint id = get_local_id(0);
#if GROUP_SIZE % (TILE_N / TAIL_WIDTH) == 0
      const int row =
          id / (TILE_N / TAIL_WIDTH) + (first + i) * (GROUP_SIZE / (TILE_N / TAIL_WIDTH));
      const int column = id % (TILE_N / TAIL_WIDTH) * TAIL_WIDTH;
#else
      const int row = ((first + i) * GROUP_SIZE + id) / (TILE_N / TAIL_WIDTH);
      const int column = ((first + i) * GROUP_SIZE + id) % (TILE_N / TAIL_WIDTH) * TAIL_WIDTH;
#endif
      __local const real* from = staged + row * STAGED_PITCH + column;
      real run[TAIL_WIDTH];
      if (TAIL_WIDTH == 1) run[0] = *from;
      UNROLLED(j, TAIL_WIDTH / 4) unpack_four(((__local const real4*)from)[j], run + 4 * j);
      rows[i] = first_row + row;
      columns[i] = tile.column + column;
      // Clamped and not skipped, so that no branch keeps the loads apart.
      tail_compute(run, values[i], tile.batch, min(rows[i], m - 1), min(columns[i], n - TAIL_WIDTH),
                   ARGUMENTS);
    }
    UNROLLED(i, RUNS_IN_FLIGHT) {
      if (rows[i] < m && columns[i] < n) {
        tail_store(values[i], tile.batch, rows[i], columns[i], ARGUMENTS);
#if TAIL_WATCHES
        *largest = largest_finite(*largest, values[i], TAIL_WIDTH);
#endif
      }
    }
  }
}

KERNEL {
  UNPACK_ARGUMENTS
  DECLARE_LOCAL_MEMORY(memory);
  int tile_index = get_group_id(0);
  const int split = TAKE_REMAINDER(tile_index, groups_per_tile);
  const Tile tile = tile_at(tile_index, ARGUMENTS);

  real sums[SUMS];
  UNROLLED(i, SUMS) sums[i] = 0;
  multiply_share(sums, tile, split * split_k, min(k, (split + 1) * split_k), memory, ARGUMENTS);

  bool stores = true;
  if (splits > 1) {
    if (split_k > 0) save_partials(sums, tile_index, split, ARGUMENTS);
#if COMBINES_IN_ONE_LAUNCH
    stores = arrives_last(tile_index, (__local int*)memory, ARGUMENTS);
#else
    stores = split_k == 0;
#endif
    if (stores) add_partials(sums, tile_index, ARGUMENTS);
  }

  float largest = 0;
  const int rows = stores ? min(TILE_M, m - tile.row) : 0;
  ROLLED for (int first_row = 0; first_row < rows; first_row += STAGED_ROWS) {
    LOCAL_BARRIER();
    stage_sums(sums, first_row, memory);
    LOCAL_BARRIER();
    store_staged(memory, tile, tile.row + first_row, &largest, ARGUMENTS);
    if (STAGED_ROWS == TILE_M) break;
  }
#if TAIL_WATCHES
  report_halves(largest, SUMS, tile_index * GROUP_SIZE + get_local_id(0), tail_share,
                TENSOR(tail_watch));
#endif
}
