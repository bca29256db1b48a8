// The matrix multiply for a few rows, where the time goes to reading the right operand once.
//
// A work-group computes a TILE_M x TILE_N tile. Each work-item takes four of its columns and one
// in every SLICES steps along k, and a tree in local memory adds the slices.

#define ACROSS (TILE_N / 4)
#define SLICES (GROUP_SIZE / ACROSS)

KERNEL {
  UNPACK_ARGUMENTS
  __local real4 shared[TILE_M][GROUP_SIZE];
  const Tile tile = tile_at(get_group_id(0), ARGUMENTS);
  const int id = get_local_id(0);
  __global const element* right = tile.right + min(tile.column + id % ACROSS * 4, (n - 1) & ~3);

  real4 sums[TILE_M];
  real4 lost[TILE_M];
  UNROLLED(i, TILE_M) sums[i] = lost[i] = 0;
  _Pragma("unroll 8") for (int step = id / ACROSS; step < k; step += SLICES) {
    const real4 b = load_four(right + step * right_pitch);
    UNROLLED(i, TILE_M) {
      const real a = load_one(tile.left + left_row(tile.row + i, ARGUMENTS) + step);
      ACCUMULATE(real4, sums[i], lost[i], a * b);
    }
  }

  UNROLLED(i, TILE_M) shared[i][id] = sums[i];
  LOCAL_BARRIER();
  ROLLED for (int distance = GROUP_SIZE / 2; distance >= ACROSS; distance /= 2) {
    if (id < distance) {
      UNROLLED(i, TILE_M) shared[i][id] += shared[i][id + distance];
    }
    LOCAL_BARRIER();
  }

  const int row = id / TILE_N;
  const int column = id % TILE_N;
  if (row < TILE_M && tile.row + row < m && tile.column + column < n) {
    const real sum = ((__local const real*)shared[row])[column];
    tail(&sum, tile.batch, tile.row + row, tile.column + column, ARGUMENTS);
  }
}
