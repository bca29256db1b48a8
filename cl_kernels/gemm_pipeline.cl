// Feeds the tensor cores: copies slices of TILE_K into a ring of STAGES in local memory.
//
// A stage holds the left operand as [TILE_M][TILE_K], then the right as [TILE_N / 64][TILE_K][64].
// The 16-byte chunks of each row are permuted by the row's number, so that any eight rows lie in
// different banks. With rows of 128 bytes this is the layout that wgmma reads.
// COMPRESSED weights are widened on the way, and lie as [TILE_N][TILE_K] like the left operand.
// SIGNED_BYTES lie so too, but are only copied. TILE_K counts their pairs.
// Floats on the right lie as [TILE_N / 32][TILE_K][32].

#define OF_FLOATS (!SIGNED_BYTES && !ELEMENT_IS_HALF)
#define SLICE_K (TILE_K * (SIGNED_BYTES ? 2 : 1))
#define ROW_BYTES (TILE_K * (OF_FLOATS ? 4 : 2))
#define LEFT_CHUNKS (ROW_BYTES / 16)
#define RIGHT_CHUNKS (OF_FLOATS ? 8 : TILE_N / 8)
#define LEFT_BYTES (TILE_M * ROW_BYTES)
#define STAGE_BYTES (LEFT_BYTES + TILE_N * ROW_BYTES)
#define LEFT_LOADS (TILE_M * LEFT_CHUNKS / GROUP_SIZE)
#define RIGHT_LOADS (TILE_K * RIGHT_CHUNKS / GROUP_SIZE)
#define LEFT_ROW_STEP (GROUP_SIZE / LEFT_CHUNKS)
#define RIGHT_ROW_STEP (GROUP_SIZE / RIGHT_CHUNKS)

INLINE uint left_chunk(uint row, uint chunk) {
  return (row * LEFT_CHUNKS + (chunk ^ (row / (8 / LEFT_CHUNKS) % LEFT_CHUNKS))) * 16;
}

INLINE uint right_chunk(uint row, uint chunk) {
  return LEFT_BYTES + ((chunk / 8 * TILE_K + row) * 8 + (chunk % 8 ^ row % 8)) * 16;
}

// What one work-item copies of every slice.
typedef struct {
  Row rows[LEFT_LOADS];
  Tile tile;
  int k_end;
#if COMPRESSED
  int first_column;
  uint padding;
#else
  __global const element* right;
  int columns_left;
#endif
} Feed;

INLINE Feed start_feed(Tile tile, int k_end, PARAMETERS) {
  const uint id = get_local_id(0);
  Feed feed;
  UNROLLED(i, LEFT_LOADS) {
    feed.rows[i] = left_row(tile.row + id / LEFT_CHUNKS + i * LEFT_ROW_STEP, ARGUMENTS);
  }
  feed.tile = tile;
#if COMPRESSED
  feed.first_column = tile.column + id / LEFT_CHUNKS;
  feed.padding = (uchar)left_padding(ARGUMENTS) * 0x01010101u;
#else
  // Columns past the end are zeros. Repeating the last would make every work-group queue for it.
  const int column = tile.column + id % RIGHT_CHUNKS * (OF_FLOATS ? 4 : 8);
  feed.columns_left = n - column;
  feed.right = tile.right + (column < n ? column : 0);
#endif
  feed.k_end = k_end;
  return feed;
}

// Always closes a group of copies, even an empty one, so that counting groups counts slices.
INLINE void feed_slice(const Feed* feed, int first_k, uint stage, PARAMETERS) {
  if (first_k < feed->k_end) {
    const uint id = get_local_id(0);
    const int left_k = first_k + id % LEFT_CHUNKS * (SLICE_K / LEFT_CHUNKS);
    const Column column = left_column(left_k, ARGUMENTS);
    const uint left_to = stage + left_chunk(id / LEFT_CHUNKS, id % LEFT_CHUNKS);
    UNROLLED(i, LEFT_LOADS) {
      int offset;
      const bool inside =
          left_offset(feed->rows[i], column, &offset, ARGUMENTS) & (left_k < feed->k_end);
      const uint to = left_to + i * LEFT_ROW_STEP * ROW_BYTES;
#if WINDOWED && SIGNED_BYTES
      const uint padding[4] = {feed->padding, feed->padding, feed->padding, feed->padding};
      if (inside) copy_async(to, feed->tile.left + offset, true, ROWS_OVERLAP(SLICE_K));
      if (!inside) store_chunk(to, padding);
#else
      copy_async(to, feed->tile.left + (inside ? offset : 0), inside, ROWS_OVERLAP(SLICE_K));
#endif
    }
#if SIGNED_BYTES
    UNROLLED(i, RIGHT_LOADS) {
      const int right_n = feed->first_column + i * LEFT_ROW_STEP;
      const bool inside = (right_n < n) & (left_k < feed->k_end);
      copy_async(left_to + LEFT_BYTES + i * LEFT_ROW_STEP * ROW_BYTES,
                 feed->tile.right + (inside ? right_n * right_pitch + left_k : 0), inside, false);
    }
#elif COMPRESSED
    uint pairs[RIGHT_LOADS][4];
    UNROLLED(i, RIGHT_LOADS) {
      float run[8];
      widen_codes(feed->tile, min(feed->first_column + i * LEFT_ROW_STEP, n - 1),
                  min(left_k, k - 8), run, ARGUMENTS);
      UNROLLED(j, 4) pairs[i][j] = left_k < feed->k_end ? pack_halves(run[2 * j], run[2 * j + 1]) : 0;
    }
    UNROLLED(i, RIGHT_LOADS) store_chunk(left_to + LEFT_BYTES + i * LEFT_ROW_STEP * ROW_BYTES, pairs[i]);
#elif OF_FLOATS
    UNROLLED(i, RIGHT_LOADS) {
      const int row = first_k + id / RIGHT_CHUNKS + i * RIGHT_ROW_STEP;
      UNROLLED(block, TILE_N / 32) {
        const bool inside = (row < feed->k_end) & (feed->columns_left > 32 * block);
        copy_async(left_to + LEFT_BYTES + (block * TILE_K + i * RIGHT_ROW_STEP) * ROW_BYTES,
                   feed->right + (inside ? row * right_pitch + 32 * block : 0), inside, false);
      }
    }
#else
    const uint right_to = stage + right_chunk(id / RIGHT_CHUNKS, id % RIGHT_CHUNKS);
    UNROLLED(i, RIGHT_LOADS) {
      const int row = first_k + id / RIGHT_CHUNKS + i * RIGHT_ROW_STEP;
      const bool inside = (row < feed->k_end) & (feed->columns_left > 0);
      copy_async(right_to + i * RIGHT_ROW_STEP * 128,
                 feed->right + (inside ? row * right_pitch : 0), inside, false);
    }
#endif
  }
  COMMIT_COPIES();
}

// Call it once this work-item's own copies of the slice have arrived, and before any other reads them.
INLINE void map_slice(Tile tile, int first_k, uint stage, PARAMETERS) {
#if MAPS_LEFT && ELEMENT_IS_HALF
  const uint id = get_local_id(0);
  const int column = first_k + id % LEFT_CHUNKS * 8;
  float largest = 0;
  UNROLLED(i, LEFT_LOADS) {
    const uint at = stage + left_chunk(id / LEFT_CHUNKS, id % LEFT_CHUNKS) + i * LEFT_ROW_STEP * ROW_BYTES;
    const uint4 bits = *(__local const uint4*)(size_t)at;
    float run[8];
    unpack_four(widen_four(bits.lo), run);
    unpack_four(widen_four(bits.hi), run + 4);
    map_left(run, tile.batch, tile.row + id / LEFT_CHUNKS + i * LEFT_ROW_STEP, column, ARGUMENTS);
#if LEFT_MAP_WATCHES
    largest = largest_finite(largest, run, 8);
#endif
    *(__local uint4*)(size_t)at = (uint4)(pack_halves(run[0], run[1]), pack_halves(run[2], run[3]),
                                          pack_halves(run[4], run[5]), pack_halves(run[6], run[7]));
  }
#if LEFT_MAP_WATCHES
  report_halves(largest, 8 * LEFT_LOADS, (tile.row + id / LEFT_CHUNKS) * (uint)k + column,
                left_map_share, TENSOR(left_map_watch));
#endif
#endif
}

INLINE void fill_pipeline(const Feed* feed, int k_begin, uint ring, PARAMETERS) {
  ROLLED for (int stage = 0; stage < STAGES - 1; ++stage) {
    feed_slice(feed, k_begin + stage * SLICE_K, ring + stage * STAGE_BYTES, ARGUMENTS);
  }
}

INLINE uint next_stage(uint offset) {
  return offset == (STAGES - 1) * STAGE_BYTES ? 0 : offset + STAGE_BYTES;
}

// Stages the 16 x 8 fragment whose corner is at (row, column) of the staged rows.
INLINE void stage_fragment(const real* sums, int row, int column, __local real* staged) {
  typedef PASTE(REAL, 2) Pair;
  const uint lane = get_local_id(0) % 32;
  __local real* to = staged + (row + lane / 4) * STAGED_PITCH + column + lane % 4 * 2;
  *(__local Pair*)to = (Pair)(sums[0], sums[1]);
  *(__local Pair*)(to + 8 * STAGED_PITCH) = (Pair)(sums[2], sums[3]);
}
