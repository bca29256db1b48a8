// Tells the host when floats that are stored as halves do not fit them.

// The largest of `largest` and the finite magnitudes. An infinity becomes NaN, which fmax skips.
INLINE float largest_finite(float largest, const float* values, int count) {
  UNROLLED(i, count) largest = fmax(largest, fabs(values[i] * 0.0f + values[i]));
  return largest;
}

// `report` is a WatchReport: the bits of the largest value that became infinite, and counts of the
// sampled runs that are too small for a normal half and of those that are not. The run `key` of
// `count` values is sampled with a chance of count x `share` in 2^31, as every work-item would else
// queue up.
INLINE void report_halves(float largest, uint count, uint key, uint share, __global int* report) {
  const bool overflows = largest >= 65520.0f;
  if (!(overflows | ((largest > 0) & (key * 2654435761u / 2 / count < share)))) return;
  if (overflows) {
    atomic_max(report, as_int(largest));
  } else {
    atomic_inc(report + (largest < 0x1p-14f ? 1 : 2));
  }
}
