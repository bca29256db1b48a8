// The running totals of each row of the source, [rows, columns].
//
// A work-item takes one chunk of a row. Where rows have several, a first launch with `is_last` 0
// leaves the total of each chunk in `totals`, [chunks, rows], and the second starts each chunk from
// the totals of those before it. COMBINE(a, b) adds or multiplies.

INLINE void take_in(source_value* total, source_value* lost, source_value value) {
#if LONG_SUMS
  ACCUMULATE(float, *total, *lost, value);
#else
  *total = COMBINE(*total, value);
#endif
}

KERNEL {
  UNPACK_ARGUMENTS
  int chunk = get_global_id(0);
  if (chunk >= items) return;
  const int row = TAKE_REMAINDER(chunk, rows);
  __global source_value* chunk_totals = (__global source_value*)TENSOR(totals) + row;

  source_value total = neutral;
  source_value lost = 0;
  for (int before = 0; is_last && before < chunk; ++before) {
    take_in(&total, &lost, chunk_totals[before * rows]);
  }
  const int first = chunk * chunk_size;
  const int end = first + min(chunk_size, columns - first);
  for (int step = first; step < end; ++step) {
    const int column = reverse ? columns - 1 - step : step;
    source_value value;
    source_compute(0, &value, row, column, ARGUMENTS);
    const source_value earlier = total;
    take_in(&total, &lost, value);
    const source_value shown = exclusive ? earlier : total;
    if (is_last) tail(&shown, row, column, ARGUMENTS);
  }
  if (!is_last) chunk_totals[chunk * rows] = total;
}
