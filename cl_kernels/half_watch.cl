// Tells the host when floats that are about to be stored as halves do not fit them.
//
// `report` is a WatchReport: the bits of the largest finite value that became infinite, and counts
// of the sampled runs that are too small for a normal half and of those that are not. The run at
// `offset` is sampled with a chance of `share` in 2^31, as every work-item would else queue up.

INLINE void watch_halves(const float* values, int count, uint offset, uint share,
                         __global int* report) {
  float largest = 0;
  UNROLLED(i, count) largest = fmax(largest, fabs(values[i]));
  const bool is_sampled = offset * 2654435761u / 2 < share;
  if (largest < 65520.0f && !is_sampled) return;

  if (largest == INFINITY) {
    largest = 0;
    UNROLLED(i, count) largest = fmax(largest, isinf(values[i]) ? 0.0f : fabs(values[i]));
  }
  if (largest >= 65520.0f) {
    atomic_max(report, as_int(largest));
  } else if (largest > 0 && is_sampled) {
    atomic_inc(report + (largest < 0x1p-14f ? 1 : 2));
  }
}
