// The matrix multiply for compressed weights on a CPU, and on any device that no other variant fits.
//
// Each work-item computes a TILE_M x TILE_N tile, and goes along k with the lanes of a vector.

typedef PASTE(REAL, 8) Sum;

INLINE Sum eight_weights(Tile tile, int column, int first, PARAMETERS) {
#if SIGNED_BYTES
  return convert_int8(*(__global const char8*)(tile.right + column * right_pitch + first));
#else
  float weights[8];
  widen_codes(tile, column, first, weights, ARGUMENTS);
  return vload8(0, weights);
#endif
}

KERNEL {
  UNPACK_ARGUMENTS
  if (get_global_id(0) >= tiles) return;
  const Tile tile = tile_at(get_global_id(0), ARGUMENTS);
  Row rows[TILE_M];
  UNROLLED(i, TILE_M) rows[i] = left_row(tile.row + i, ARGUMENTS);
  Sum sums[TILE_M * TILE_N];
  Sum lost[TILE_M * TILE_N];
  UNROLLED(i, TILE_M * TILE_N) sums[i] = lost[i] = 0;

  ROLLED for (int first = 0; first < k; first += 8) {
    const Column column = left_column(first, ARGUMENTS);
    Sum a[TILE_M];
    UNROLLED(i, TILE_M) {
      int offset;
      const bool inside = left_offset(rows[i], column, &offset, ARGUMENTS);
      real run[8];
      load_run(tile.left + (inside ? offset : 0), true, run, 8);
      a[i] = inside ? vload8(0, run) : (Sum)left_padding(ARGUMENTS);
    }
    UNROLLED(j, TILE_N) {
      const Sum b = eight_weights(tile, min(tile.column + j, n - 1), first, ARGUMENTS);
      UNROLLED(i, TILE_M) ACCUMULATE(Sum, sums[i * TILE_N + j], lost[i * TILE_N + j], a[i] * b);
    }
  }

  real totals[TILE_M * TILE_N];
  UNROLLED(i, TILE_M * TILE_N) {
    const real4 four = sums[i].lo + sums[i].hi;
    totals[i] = four.x + four.y + (four.z + four.w);
  }
  ROLLED for (int i = 0; i < TILE_M * TILE_N; ++i) {
    const int row = tile.row + i / TILE_N;
    const int column = tile.column + i % TILE_N;
    if (row < m && column < n) tail(totals + i, tile.batch, row, column, ARGUMENTS);
  }
}
