// The matrix multiply for compressed weights and a few rows, and for any rows on a CPU.
//
// Neighbouring work-items go along k together, eight codes each at a time. The loads of STAGES such
// steps are under way at once. gemm_few.cl has the rest.

// A CPU's lanes are those of a vector. Eight products of bytes are exact as floats, so integers
// need their own type only for the sums.
#if LANES == 1
typedef PASTE(REAL, 8) Sum;
#define PRODUCTS(a, b) PASTE(convert_, PASTE(REAL, 8))((a) * (b))
#define TOTAL(sum) (sum.s0 + sum.s1 + sum.s2 + sum.s3 + (sum.s4 + sum.s5 + sum.s6 + sum.s7))
#else
typedef real Sum;
#define PRODUCTS(a, b) (dot((a).lo, (b).lo) + dot((a).hi, (b).hi))
#define TOTAL(sum) (sum)
#endif

KERNEL {
  UNPACK_ARGUMENTS
  DECLARE_LOCAL_MEMORY(memory);
#if LANES == 1
  if (get_group_id(0) >= tiles) return;
#endif
  const Tile tile = tile_at(get_group_id(0), ARGUMENTS);
  const int lane = get_local_id(0) % LANES;
  const int first_column = get_local_id(0) / LANES * PART_N;
#if PROLOGUE
  UNROLLED(j, PART_N) {
    const int column = min(tile.column + first_column + j, n - 1);
    fetch_ahead(TENSOR(right) + column * right_pitch + min(32 * lane, k * CODE_BITS / 8 - 1));
    fetch_ahead(TENSOR(scales) + column * scales_pitch + min(8 * lane, (k - 1) >> block_shift));
  }
  compute_left(memory, ARGUMENTS);
#endif

  Sum sums[SUMS];
  Sum lost[SUMS];
  UNROLLED(i, SUMS) sums[i] = lost[i] = 0;
  ROLLED for (uint first = 8 * lane; first < k; first += STAGES * TILE_K) {
    UNROLLED(stage, STAGES) {
      // Repeated and not skipped, so that no branch keeps the loads apart.
      const bool is_inside = stage == 0 || first + stage * TILE_K < k;
      const int step = is_inside ? first + stage * TILE_K : first;
      real a[TILE_M][8];
      UNROLLED(i, TILE_M) load_left(tile, i, step, a[i], 8, memory, ARGUMENTS);
      UNROLLED(j, PART_N) {
        float b[8];
        widen_codes(min(tile.column + first_column + j, n - 1), step, b, 8, ARGUMENTS);
        UNROLLED(i, TILE_M) {
          const Sum products = PRODUCTS(convert_float8(vload8(0, a[i])), vload8(0, b));
          ACCUMULATE(Sum, sums[i * PART_N + j], lost[i * PART_N + j], is_inside ? products : 0);
        }
      }
    }
  }
  real totals[SUMS];
  UNROLLED(i, SUMS) totals[i] = TOTAL(sums[i]);
  finish_tile(totals, tile, lane, first_column, memory, ARGUMENTS);
}
