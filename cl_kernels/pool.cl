// Pooling over [images, depth, height, width, channels].
//
// Each work-item computes TAIL_WIDTH channels of one pixel. It visits every tap of the window or,
// if that is WIDE, only those inside the input. POOL_KIND is one of these:

#define MAX_POOL 0
#define SUM_POOL 1
#define AVERAGE_POOL 2
#define PADDED_AVERAGE_POOL 3

INLINE void pool_tap(real* pooled, real* lost, __global const element* from, bool inside) {
  real values[TAIL_WIDTH];
  load_run(from, true, values, TAIL_WIDTH);
  UNROLLED(lane, TAIL_WIDTH) {
    const real value = values[lane];
#if POOL_KIND == MAX_POOL
    if (inside && (value > pooled[lane] || value != value)) pooled[lane] = value;
#else
    if (inside) ACCUMULATE(real, pooled[lane], lost[lane], value);
#endif
  }
}

// With rounding up, the last window can reach past the padding. That part is never counted.
#if WIDE
// How many taps along an axis lie before `end`.
#define TAPS_BEFORE(end, axis) taps_before(end, origin.axis, size_##axis, dilation_##axis)
INLINE int taps_before(int end, int origin, uint size, uint dilation) {
  return origin < end ? min(size, ((uint)end - origin - 1) / dilation + 1) : 0;
}

#define EACH_TAP_INSIDE(axis)                                                         \
  ROLLED for (int axis = TAPS_BEFORE(0, axis), end = TAPS_BEFORE(input_##axis, axis); \
              axis < end; ++axis)
#define TAP_OFFSET(axis) ((origin.axis + axis * dilation_##axis) * pitch_##axis)
#define COUNTED(axis)                                                                  \
  (POOL_KIND == PADDED_AVERAGE_POOL ? TAPS_BEFORE(input_##axis + pad_end_##axis, axis) \
                                    : TAPS_BEFORE(input_##axis, axis) - TAPS_BEFORE(0, axis))

// Returns what an average divides by.
INLINE float pool_window(real* pooled, real* lost, int pixel, int channel, PARAMETERS) {
  const Place origin = window_origin(pixel, ARGUMENTS);
  const int plane = DIVIDE(DIVIDE(pixel, output_x), output_y);
  __global const element* from = TENSOR(input) + channel * channel_pitch;
  float count = (float)COUNTED(y) * COUNTED(x);
#if VOLUME
  count *= COUNTED(z);
  EACH_TAP_INSIDE(z) {
    const int offset = DIVIDE(plane, output_z) * image_pitch + TAP_OFFSET(z);
#else
  {
    const int offset = plane * image_pitch;
#endif
    EACH_TAP_INSIDE(y) {
      EACH_TAP_INSIDE(x)
        pool_tap(pooled, lost, from + offset + TAP_OFFSET(y) + TAP_OFFSET(x), true);
    }
  }
  return count;
}
#else
INLINE bool is_within_padding(Place origin, Place tap, PARAMETERS) {
#if VOLUME
  if (origin.z + tap.z >= input_z + pad_end_z) return false;
#endif
  return origin.y + tap.y < input_y + pad_end_y && origin.x + tap.x < input_x + pad_end_x;
}

INLINE float pool_window(real* pooled, real* lost, int pixel, int channel, PARAMETERS) {
  const Place origin = window_origin(pixel, ARGUMENTS);
  int count = 0;
  _Pragma("unroll 3") for (int index = 0; index < taps; ++index) {
    const Place tap = window_tap(index, ARGUMENTS);
    int offset;
    const bool inside = window_reads(origin, tap, &offset, ARGUMENTS);
    count += POOL_KIND == PADDED_AVERAGE_POOL ? is_within_padding(origin, tap, ARGUMENTS) : inside;
    // Loading in any case lets the loads of several taps overlap.
    pool_tap(pooled, lost, TENSOR(input) + (inside ? offset : 0) + channel * channel_pitch, inside);
  }
  return count;
}
#endif

KERNEL {
  UNPACK_ARGUMENTS
  int pixel = get_global_id(0);
  if (pixel >= runs) return;
  const int channel = TAKE_REMAINDER(pixel, channel_runs) * TAIL_WIDTH;

  real pooled[TAIL_WIDTH];
  real lost[TAIL_WIDTH] = {0};
  UNROLLED(lane, TAIL_WIDTH) pooled[lane] = POOL_KIND == MAX_POOL ? (real)lowest : (real)0;
  const float count = pool_window(pooled, lost, pixel, channel, ARGUMENTS);
#if POOL_KIND >= AVERAGE_POOL
  // A dilated window may step over the whole input.
  UNROLLED(lane, TAIL_WIDTH) pooled[lane] /= fmax(count, 1.0f);
#endif
  tail(pooled, pixel, channel, ARGUMENTS);
}
