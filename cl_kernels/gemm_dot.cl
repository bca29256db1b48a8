// The matrix multiply for compressed weights and a few rows, and for any rows on a CPU.
//
// A work-group computes a TILE_M x TILE_N tile. LANES work-items go along k together, eight codes
// each at a time, for PART_N of its columns. A tree in local memory adds the lanes.

#define LANES (TILE_K / 8)
#define SUMS (TILE_M * PART_N)

// A CPU's lanes are those of a vector.
#if LANES == 1
typedef float8 Sum;
#define PRODUCTS(a, b) ((a) * (b))
#define TOTAL(sum) (dot((sum).lo, (float4)1) + dot((sum).hi, (float4)1))
#else
typedef float Sum;
#define PRODUCTS(a, b) (dot((a).lo, (b).lo) + dot((a).hi, (b).hi))
#define TOTAL(sum) (sum)
#endif

KERNEL {
  UNPACK_ARGUMENTS
#if LANES == 1
  if (get_group_id(0) >= tiles) return;
#endif
  const Tile tile = tile_at(get_group_id(0), ARGUMENTS);
  const int id = get_local_id(0);
  const int lane = id % LANES;
  const int first_column = tile.column + id / LANES * PART_N;

  Sum sums[SUMS];
  Sum lost[SUMS];
  UNROLLED(i, SUMS) sums[i] = lost[i] = 0;
#if LANES > 1
  _Pragma("unroll 2")
#endif
  for (int step = 8 * lane; step < k; step += TILE_K) {
    float8 a[TILE_M];
    UNROLLED(i, TILE_M) {
      float run[8];
      load_run(tile.left + left_row(tile.row + i, ARGUMENTS) + step, run, 8);
      a[i] = vload8(0, run);
    }
    UNROLLED(j, PART_N) {
      float run[8];
      widen_codes(min(first_column + j, n - 1), step, run, 8, ARGUMENTS);
      const float8 b = vload8(0, run);
      UNROLLED(i, TILE_M)
        ACCUMULATE(Sum, sums[i * PART_N + j], lost[i * PART_N + j], PRODUCTS(a[i], b));
    }
  }

  __local float shared[SUMS][GROUP_SIZE];
  UNROLLED(i, SUMS) shared[i][id] = TOTAL(sums[i]);
#if LANES > 1
  LOCAL_BARRIER();
  ROLLED for (int distance = LANES / 2; distance > 0; distance /= 2) {
    if (lane < distance) {
      UNROLLED(i, SUMS) shared[i][id] += shared[i][id + distance];
    }
    LOCAL_BARRIER();
  }
#endif
  ROLLED for (int i = lane; i < SUMS; i += LANES) {
    const int row = tile.row + i / PART_N;
    const int column = first_column + i % PART_N;
    const float sum = shared[i][id - lane];
    if (row < m && column < n) tail(&sum, tile.batch, row, column, ARGUMENTS);
  }
}
