// Where a sliding window reads a channels-last input.
//
// VOLUME: there is a depth axis. SPREAD: the input is read as if zeros stood between its elements,
// which makes a convolution a transposed one.

// A position along each axis, and its offset in the input.
typedef struct {
  int z, y, x;
  int offset;
} Place;

INLINE int place_offset(Place place, PARAMETERS) {
#if VOLUME
  return place.z * pitch_z + place.y * pitch_y + place.x * pitch_x;
#else
  return place.y * pitch_y + place.x * pitch_x;
#endif
}

// The first tap of an output pixel, counted over all images. It may lie in the padding.
INLINE Place window_origin(int pixel, PARAMETERS) {
  Place origin = {0};
  origin.x = TAKE_REMAINDER(pixel, output_x) * stride_x - pad_x;
  origin.y = TAKE_REMAINDER(pixel, output_y) * stride_y - pad_y;
#if VOLUME
  origin.z = TAKE_REMAINDER(pixel, output_z) * stride_z - pad_z;
#endif
  origin.offset = pixel * image_pitch + (SPREAD ? 0 : place_offset(origin, ARGUMENTS));
  return origin;
}

// How far a tap lies from the first.
INLINE Place window_tap(int tap, PARAMETERS) {
  Place step = {0};
  step.x = TAKE_REMAINDER(tap, size_x) * dilation_x;
#if VOLUME
  step.y = TAKE_REMAINDER(tap, size_y) * dilation_y;
  step.z = tap * dilation_z;
#else
  step.y = tap * dilation_y;
#endif
  step.offset = SPREAD ? 0 : place_offset(step, ARGUMENTS);
  return step;
}

#if SPREAD
#define IS_INSIDE(place, axis) \
  (place.axis >= 0 && TAKE_REMAINDER(place.axis, spread_##axis) == 0 && place.axis < input_##axis)
#else
#define IS_INSIDE(place, axis) ((uint)place.axis < (uint)input_##axis)
#endif

// Whether the tap falls on an element of the input. Only then is `offset` of use.
INLINE bool window_reads(Place origin, Place tap, int* offset, PARAMETERS) {
  Place place = {origin.z + tap.z, origin.y + tap.y, origin.x + tap.x, origin.offset + tap.offset};
  bool inside = IS_INSIDE(place, x);
  inside &= IS_INSIDE(place, y);
#if VOLUME
  inside &= IS_INSIDE(place, z);
#endif
  *offset = place.offset + (SPREAD ? place_offset(place, ARGUMENTS) : 0);
  return inside;
}
