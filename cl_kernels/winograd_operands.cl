// Transforms both operands of a 3 x 3 convolution for Winograd's F(2 x 2, 3 x 3).
//
// Each becomes 16 planes of floats: [patches][channels] for the input, where a patch is the 4 x 4
// pixels under 2 x 2 outputs, and [channels][columns] for the weights. A work-item has four
// neighbours of one operand's rows.

INLINE void transform_patch(int index, PARAMETERS) {
  __global float4* to = (__global float4*)TENSOR(patches) + index;
  const int channel = TAKE_REMAINDER(index, channel_runs) * 4;
  const int left = TAKE_REMAINDER(index, patches_x) * 2 - pad_x;
  const int top = TAKE_REMAINDER(index, patches_y) * 2 - pad_y;
  float4 rows[4][4];
  UNROLLED(y, 4) {
    float4 d[4];
    UNROLLED(x, 4) d[x] = pixel_at(index, top + y, left + x, channel, ARGUMENTS);
    rows[y][0] = d[0] - d[2];
    rows[y][1] = d[1] + d[2];
    rows[y][2] = d[2] - d[1];
    rows[y][3] = d[1] - d[3];
  }
  UNROLLED(x, 4) {
    to[x * patch_items] = rows[0][x] - rows[2][x];
    to[(4 + x) * patch_items] = rows[1][x] + rows[2][x];
    to[(8 + x) * patch_items] = rows[2][x] - rows[1][x];
    to[(12 + x) * patch_items] = rows[1][x] - rows[3][x];
  }
}

INLINE void transform_taps(int index, PARAMETERS) {
  __global float4* to = (__global float4*)TENSOR(taps) + index;
  const int column = TAKE_REMAINDER(index, column_runs) * 4;
  float4 rows[3][4];
  UNROLLED(y, 3) {
    float4 g[3];
    UNROLLED(x, 3) g[x] = weights_at(3 * y + x, index, column, ARGUMENTS);
    rows[y][0] = g[0];
    rows[y][1] = (g[0] + g[2] + g[1]) * 0.5f;
    rows[y][2] = (g[0] + g[2] - g[1]) * 0.5f;
    rows[y][3] = g[2];
  }
  UNROLLED(x, 4) {
    to[x * tap_items] = rows[0][x];
    to[(4 + x) * tap_items] = (rows[0][x] + rows[2][x] + rows[1][x]) * 0.5f;
    to[(8 + x) * tap_items] = (rows[0][x] + rows[2][x] - rows[1][x]) * 0.5f;
    to[(12 + x) * tap_items] = rows[2][x];
  }
}

KERNEL {
  UNPACK_ARGUMENTS
  const int index = get_global_id(0);
  if (index < tap_items) {
    transform_taps(index, ARGUMENTS);
  } else if (index - tap_items < patch_items) {
    transform_patch(index - tap_items, ARGUMENTS);
  }
}
