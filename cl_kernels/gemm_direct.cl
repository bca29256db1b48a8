// The matrix multiply for a CPU, where local memory is only more memory and barriers are costly.
//
// Each work-item computes a TILE_M x 16 tile in vector registers, straight from global memory. It
// also stands in on any device that no other variant fits. The right operand's rows can be read up
// to a multiple of RIGHT_MULTIPLE.

// So many products are added up before they join the total.
#define BLOCK 1024

typedef PASTE(REAL, 16) real16;

INLINE real16 load_sixteen(__global const element* from, int available) {
#if RIGHT_MULTIPLE < 16
  return (real16)(load_four(from), load_four(from + (available > 4 ? 4 : 0)),
                  load_four(from + (available > 8 ? 8 : 0)),
                  load_four(from + (available > 12 ? 12 : 0)));
#elif ELEMENT_IS_HALF
  return vload_half16(0, (__global const half*)from);
#else
  return *(__global const real16*)from;
#endif
}

KERNEL {
  UNPACK_ARGUMENTS
  if (get_global_id(0) >= tiles) return;
  const Tile tile = tile_at(get_global_id(0), ARGUMENTS);
  Row rows[TILE_M];
  real16 sums[TILE_M];
  real16 totals[TILE_M];
  real16 lost[TILE_M];
  UNROLLED(i, TILE_M) {
    rows[i] = left_row(tile.row + i, ARGUMENTS);
    sums[i] = totals[i] = lost[i] = 0;
  }

  // A run is a stretch of k that is contiguous in the left operand, and lies in one block.
  for (int start = 0, run = 0; start < k; start += run) {
    run = min(k - start, BLOCK - start % BLOCK);
#if WINDOWED
    run = min(run, (DIVIDE(start, channels) + 1) * channels - start);
#endif
    const Column column = left_column(start, ARGUMENTS);
    int offsets[TILE_M];
    bool inside[TILE_M];
    UNROLLED(i, TILE_M) {
      inside[i] = left_offset(rows[i], column, offsets + i, ARGUMENTS);
      if (!inside[i]) offsets[i] = 0;
    }
    __global const element* right = tile.right + start * right_pitch + tile.column;
    ROLLED for (int step = 0; step < run; ++step, right += right_pitch) {
      const real16 b = load_sixteen(right, n - tile.column);
      UNROLLED(i, TILE_M) {
        real a = load_one(tile.left + offsets[i] + step);
#if MAPS_LEFT
        map_left(&a, tile.batch, tile.row + i, start + step, ARGUMENTS);
#endif
        sums[i] += (inside[i] ? a : (real)0) * b;
      }
    }
    if ((start + run) % BLOCK == 0) {
      UNROLLED(i, TILE_M) {
        ACCUMULATE(real16, totals[i], lost[i], sums[i]);
        sums[i] = 0;
      }
    }
  }

  real finished[TILE_M][16];
  UNROLLED(i, TILE_M) vstore16(totals[i] + sums[i], 0, finished[i]);
  ROLLED for (int i = 0; i < min(TILE_M, m - tile.row); ++i) {
    ROLLED for (int j = 0; j < min(16, n - tile.column); j += TAIL_WIDTH) {
      tail(finished[i] + j, tile.batch, tile.row + i, tile.column + j, ARGUMENTS);
    }
  }
}
