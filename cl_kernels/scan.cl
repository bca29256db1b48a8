// The running totals of each row of the source, [rows, columns].
//
// A work-item takes one chunk of a row. Where rows have several, a first launch with `is_last` 0
// leaves the total of each chunk in `totals`, [chunks, rows], and the second starts each chunk from
// the totals of those before it. COMBINE(a, b) adds or multiplies.

KERNEL {
  UNPACK_ARGUMENTS
  int chunk = get_global_id(0);
  if (chunk >= items) return;
  const int row = TAKE_REMAINDER(chunk, rows);
  __global source_value* chunk_totals = (__global source_value*)TENSOR(totals) + row;

  source_value total = neutral;
  for (int before = 0; is_last && before < chunk; ++before) {
    total = COMBINE(total, chunk_totals[before * rows]);
  }
  const int first = chunk * chunk_size;
  const int end = first + min(chunk_size, columns - first);
  for (int step = first; step < end; ++step) {
    const int column = reverse ? columns - 1 - step : step;
    source_value value;
    source_compute(0, &value, row, column, ARGUMENTS);
    const source_value next = COMBINE(total, value);
    const source_value shown = exclusive ? total : next;
    if (is_last) tail(&shown, row, column, ARGUMENTS);
    total = next;
  }
  if (!is_last) chunk_totals[chunk * rows] = total;
}
