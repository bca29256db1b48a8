// Pooling over [images, depth, height, width, channels].
// Each work-item computes TAIL_WIDTH channels of one pixel. POOL_KIND is one of these:

#define MAX_POOL 0
#define SUM_POOL 1
#define AVERAGE_POOL 2
#define PADDED_AVERAGE_POOL 3

// With rounding up, the last window can reach past the padding. That part is never counted.
INLINE bool is_within_padding(Place origin, Place tap, PARAMETERS) {
#if VOLUME
  if (origin.z + tap.z >= input_z + pad_end_z) return false;
#endif
  return origin.y + tap.y < input_y + pad_end_y && origin.x + tap.x < input_x + pad_end_x;
}

KERNEL {
  UNPACK_ARGUMENTS
  int pixel = get_global_id(0);
  if (pixel >= runs) return;
  const int channel = TAKE_REMAINDER(pixel, channel_runs) * TAIL_WIDTH;
  const Place origin = window_origin(pixel, ARGUMENTS);

  real pooled[TAIL_WIDTH];
  UNROLLED(lane, TAIL_WIDTH) pooled[lane] = POOL_KIND == MAX_POOL ? (real)lowest : (real)0;
  int count = 0;
  _Pragma("unroll 3") for (int index = 0; index < taps; ++index) {
    const Place tap = window_tap(index, ARGUMENTS);
    int offset;
    const bool inside = window_reads(origin, tap, &offset, ARGUMENTS);
    count += POOL_KIND == PADDED_AVERAGE_POOL ? is_within_padding(origin, tap, ARGUMENTS) : inside;
    // Loading in any case lets the loads of several taps overlap.
    real values[TAIL_WIDTH];
    load_run(TENSOR(input) + (inside ? offset : 0) + channel * channel_pitch, values, TAIL_WIDTH);
    UNROLLED(lane, TAIL_WIDTH) {
      const real value = values[lane];
#if POOL_KIND == MAX_POOL
      if (inside && (value > pooled[lane] || value != value)) pooled[lane] = value;
#else
      if (inside) pooled[lane] += value;
#endif
    }
  }
#if POOL_KIND >= AVERAGE_POOL
  UNROLLED(lane, TAIL_WIDTH) pooled[lane] /= count;
#endif
  tail(pooled, pixel, channel, ARGUMENTS);
}
