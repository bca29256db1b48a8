// The operands of a 3 x 3 convolution, four channels or four columns at a time.

INLINE float4 pixel_at(int image, int y, int x, int channel, PARAMETERS) {
  const bool inside = ((uint)y < (uint)input_y) & ((uint)x < (uint)input_x);
  const int offset = inside ? image * image_pitch + y * pitch_y + x * pitch_x + channel : 0;
  return widen_four(inside ? fetch_four(TENSOR(input) + offset) : (fetched4)0);
}

INLINE float4 weights_at(int tap, int channel, int column, PARAMETERS) {
  return load_four(TENSOR(weights) + (tap * 4 * channel_runs + channel) * weights_pitch + column);
}
