// One pass of a merge sort of the rows of the source, [count, width], as words in a dictionary.
//
// The rows' numbers are in sorted runs of `run_length`, and the runs within each `span` are merged.
// A work-item finds one row's place by a binary search of each run. The first pass starts from the
// rows' own order, the last calls the tail, and the others go between two parts of `entries`.

INLINE bool precedes(int a, int b, PARAMETERS) {
  for (int column = 0; a != b && column < width; ++column) {
    source_value x;
    source_value y;
    source_compute(0, &x, a, column, ARGUMENTS);
    source_compute(0, &y, b, column, ARGUMENTS);
    if (x < y || y < x) return x < y;
    if (isnan((float)x) != isnan((float)y)) return isnan((float)y);
  }
  return a < b;
}

INLINE int row_at(int place, PARAMETERS) {
  return run_length == 1 ? place : TENSOR(entries)[from + place];
}

KERNEL {
  UNPACK_ARGUMENTS
  const int place = get_global_id(0);
  if (place >= count) return;
  const int first = DIVIDE(place, span) * span;
  const int end = first + min(span, count - first);
  const int own = row_at(place, ARGUMENTS);

  int rank = first;
  for (int run = first; run < end;) {
    const int run_end = run + min(run_length, end - run);
    int low = run;
    for (int high = run_end; low < high;) {
      const int middle = low + (high - low) / 2;
      if (precedes(row_at(middle, ARGUMENTS), own, ARGUMENTS)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    rank += low - run;
    run = run_end;
  }
  if (span == count) {
    tail(&own, rank, ARGUMENTS);
  } else {
    TENSOR(entries)[to + rank] = own;
  }
}
