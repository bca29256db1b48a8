// Turns the 16 planes of products, [patches][columns], into the 2 x 2 outputs of each patch. A
// work-item has four columns.

// The transforms subtract, so they turn an infinity into NaN, and may overflow where the plain sum
// does not. Whatever is not finite is therefore summed again.
INLINE float4 plain_sum(int image, int y, int x, int column, PARAMETERS) {
  float4 sum = 0;
  ROLLED for (int tap = 0; tap < 9; ++tap) {
    ROLLED for (int channel = 0; channel < 4 * channel_runs; channel += 4) {
      float run[4];
      unpack_four(pixel_at(image, y + tap / 3 - pad_y, x + tap % 3 - pad_x, channel, ARGUMENTS), run);
      UNROLLED(i, 4) sum += run[i] * weights_at(tap, channel + i, column, ARGUMENTS);
    }
  }
  return sum;
}

KERNEL {
  UNPACK_ARGUMENTS
  int image = get_global_id(0);
  if (image >= items) return;
  __global const float4* from = (__global const float4*)TENSOR(products) + image;
  const int column = TAKE_REMAINDER(image, column_runs) * 4;
  const int left = TAKE_REMAINDER(image, patches_x) * 2;
  const int top = TAKE_REMAINDER(image, patches_y) * 2;
  float4 rows[4][2];
  UNROLLED(y, 4) {
    float4 m[4];
    UNROLLED(x, 4) m[x] = from[(4 * y + x) * items];
    rows[y][0] = m[0] + m[1] + m[2];
    rows[y][1] = m[1] - m[2] - m[3];
  }
  float4 sums[4];
  UNROLLED(x, 2) {
    sums[x] = rows[0][x] + rows[1][x] + rows[2][x];
    sums[2 + x] = rows[1][x] - rows[2][x] - rows[3][x];
  }

  ROLLED for (int corner = 0; corner < 4; ++corner) {
    float4 sum = sums[0];
    UNROLLED(i, 3) sums[i] = sums[i + 1];  // An index would take them out of their registers.
    const int y = top + corner / 2;
    const int x = left + corner % 2;
    if (y >= output_y || x >= output_x) continue;
    if (!all(isfinite(sum))) sum = plain_sum(image, y, x, column, ARGUMENTS);
    float run[4];
    unpack_four(sum, run);
    UNROLLED(j, 4 / TAIL_WIDTH) {
      if (column + j < columns)
        tail(run + j, 0, (image * output_y + y) * output_x + x, column + j, ARGUMENTS);
    }
  }
}
