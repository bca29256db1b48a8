// The multiply of two large matrices on Hopper. TILE_K elements are 128 bytes.
//
// Each compute unit has one work-group, which goes through its share of the tiles. LOADERS work-items
// only load: boxes by the tensor memory accelerator, and the windows of a convolution by their own
// copies. They run ahead into the next tile. Two warp groups multiply PART_M rows each, by the
// multiply_part of gemm_tma_halves.cl or gemm_tma_floats.cl. If that is a whole tile they take turns,
// so that one's tail runs under the other's products.
//
// All have 168 registers. The driver links its programs, and then ignores setmaxnreg.

#define LOADERS (ELEMENT_IS_HALF ? 128 : 64)
#define ROW_STEP (LOADERS / 8)
#define TAKES_TURNS (PART_M == TILE_M)
#define PIECE_SUMS (STAGED_COLUMNS / 2)
#define ROW_PIECES (TILE_N / STAGED_COLUMNS)

INLINE void load_tiles(uint ring, PARAMETERS) {
  const uint id = get_local_id(0) % 128;
  // The first warp copies the right operand, and the second a left one that is not gathered.
  const bool is_right = id < 32;
  __global uint* map = (__global uint*)TENSOR(maps) + (get_group_id(0) * 2 + !is_right) * 32;
  if (id < (WINDOWED ? 32 : 64)) {
    write_map(map, ring + DRAFTS_AT_BYTE + id / 32 * 128, is_right ? TENSOR(right) : TENSOR(left),
              is_right ? k : m, is_right ? n : k, is_right ? right_pitch : LEFT_PITCH,
              is_right ? TILE_K : TILE_M);
  }
  if (!WINDOWED && id != 0 && id != 32) return;

  uint slice = 0;
  ROLLED for (int index = get_group_id(0); index < tiles; index += get_num_groups(0)) {
    const Tile tile = tile_at(index, ARGUMENTS);
#if WINDOWED
    Row rows[TILE_M / ROW_STEP];
    UNROLLED(i, TILE_M / ROW_STEP) rows[i] = left_row(tile.row + id / 8 + ROW_STEP * i, ARGUMENTS);
#endif
    ROLLED for (int first_k = 0; first_k < k; first_k += TILE_K, ++slice) {
      const uint stage = STAGE(ring, slice);
      const uint filled = FILLED(ring, slice);
      await_phase(EMPTIED(ring, slice), PARITY(slice) ^ 1);
      if (id == 0) {
        arrive_expecting(filled, RIGHT_BYTES);
        UNROLLED(j, TILE_N / TILE_K) {
          copy_box(stage + LEFT_BYTES + j * TILE_K * 128, map, first_k, tile.column + TILE_K * j,
                   filled);
        }
      }
#if WINDOWED
      const int left_k = first_k + id % 8 * (TILE_K / 8);
      const Column column = left_column(left_k, ARGUMENTS);
      const uint to = stage + id / 8 * 128 + (id % 8 ^ id / 8 % 8) * 16;
      UNROLLED(i, TILE_M / ROW_STEP) {
        int offset;
        const bool inside = left_offset(rows[i], column, &offset, ARGUMENTS) & (left_k < k);
        copy_async(to + i * ROW_STEP * 128, TENSOR(left) + (inside ? offset : 0), inside,
                   ROWS_OVERLAP(TILE_K));
      }
      asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(filled) : "memory");
#else
      if (id == 32) {
        arrive_expecting(filled, LEFT_BYTES);
        copy_box(stage, map, tile.row, first_k, filled);
      }
#endif
    }
  }
  if (WINDOWED) asm volatile("cp.async.wait_all;" ::: "memory");
}

// Each warp stages and stores its own sums, a piece at a time, and so waits for no other.
INLINE void store_part(real* sums, Tile tile, int index, uint ring, PARAMETERS) {
  const uint lane = get_local_id(0) % 32;
  __local real* staged = (__local real*)(size_t)(ring + STAGED_AT_BYTE) +
                         (uint)get_local_id(0) / 32 * STAGED_ROWS * STAGED_COLUMNS;
  float largest = 0;
  ROLLED for (uint piece = 0; piece < BLOCKS * ROW_PIECES; ++piece) {
    const int row = tile.row + piece / ROW_PIECES * 64;
    const int column = tile.column + piece % ROW_PIECES * STAGED_COLUMNS;
    WARP_BARRIER();
    UNROLLED(i, PIECE_SUMS / 2) {
      *(__local float2*)(staged + STAGED_PLACE(lane / 4 + i % 2 * 8, i / 2 * 8 + lane % 4 * 2)) =
          (float2)(sums[2 * i], sums[2 * i + 1]);
    }
    // An index would take the sums out of their registers. Moving them up also frees some.
    UNROLLED(i, BLOCKS * TILE_N / 2 - PIECE_SUMS) sums[i] = sums[i + PIECE_SUMS];
    UNROLLED(i, PIECE_SUMS) sums[BLOCKS * TILE_N / 2 - PIECE_SUMS + i] = 0;
    WARP_BARRIER();
    if (row < m && column < n) store_staged(staged, lane, 0, row, column, &largest, ARGUMENTS);
  }
#if TAIL_WATCHES
  report_halves(largest, BLOCKS * TILE_N / 2, index * 256 + get_local_id(0), tail_share,
                TENSOR(tail_watch));
#endif
}

// Has what this warp's tail will load arrive during the products.
INLINE void fetch_for_tail(Tile tile, PARAMETERS) {
  const uint lane = get_local_id(0) % 32;
  ROLLED for (uint line = lane / 16; line < BLOCKS * ROW_PIECES; line += 2) {
    const int row = tile.row + line / ROW_PIECES * 64 + lane % 16;
    const int column = tile.column + line % ROW_PIECES * STAGED_COLUMNS;
    if (row < m && column < n) tail_fetch_ahead(0, row, column, ARGUMENTS);
  }
}

INLINE void multiply_tiles(uint ring, uint own, uint slices, PARAMETERS) {
  const int groups = get_num_groups(0);
  const uint own_row = TAKES_TURNS ? 0 : own * PART_M;
  uint slice = TAKES_TURNS ? own * slices : 0;
  ROLLED for (int index = get_group_id(0) + (TAKES_TURNS ? own * groups : 0); index < tiles;
              index += (1 + TAKES_TURNS) * groups, slice += (1 + TAKES_TURNS) * slices) {
    Tile tile = tile_at(index, ARGUMENTS);
    tile.row += own_row + (uint)get_local_id(0) / 32 % 4 * 16;
    fetch_for_tail(tile, ARGUMENTS);
    real sums[BLOCKS * TILE_N / 2] = {0};
    if (TAKES_TURNS && index >= groups) asm volatile("bar.sync %0, 256;" ::"r"(1 + own) : "memory");
    multiply_part(sums, ring, own_row, tile.row, slice, slice + slices, ARGUMENTS);
    if (TAKES_TURNS && index + groups < tiles)
      asm volatile("bar.arrive %0, 256;" ::"r"(2 - own) : "memory");
    store_part(sums, tile, index, ring, ARGUMENTS);
  }
}

KERNEL {
  UNPACK_ARGUMENTS
  DECLARE_LOCAL_MEMORY(memory);
  const uint ring = local_address(memory);
  if (get_local_id(0) < STAGES) {
    start_barrier(FILLED(ring, (uint)get_local_id(0)), WINDOWED ? 1 + LOADERS : 2);
    if (!ELEMENT_IS_HALF) start_barrier(SPLIT(ring, (uint)get_local_id(0)), 128 - LOADERS);
    start_barrier(EMPTIED(ring, (uint)get_local_id(0)), TAKES_TURNS ? 4 : 8);
    PUBLISH_STORES();
  }
  LOCAL_BARRIER();
  // The shuffle tells the assembler that a whole warp takes one branch.
  uint warp = get_local_id(0) / 32;
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(warp));
  const uint slices = (k - 1) / TILE_K + 1;
  if (warp < 8) {
    multiply_tiles(ring, warp / 4, slices, ARGUMENTS);
#if !ELEMENT_IS_HALF
  } else if (warp >= 8 + LOADERS / 32) {
    split_slices(ring, ((tiles - 1 - (uint)get_group_id(0)) / (uint)get_num_groups(0) + 1) * slices);
#endif
  } else {
    load_tiles(ring, ARGUMENTS);
  }
}
