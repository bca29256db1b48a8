// One pass of a merge sort of each row of the source, [rows, columns].
//
// A row has `count` entries in sorted runs of `run_length`, and the runs within each `span` of
// entries are merged. A work-item takes one entry and finds its place by a binary search of each
// run, so none waits for another. Only the first `next_length` places of a merged run are kept. The
// first pass reads the source, the last calls the tail, and the others go between two parts of
// `entries`.

typedef struct {
  source_value key;
  int column;
} Entry;

INLINE bool is_below(source_value a, source_value b) {
  return a < b || (!isnan((float)a) && isnan((float)b));
}

INLINE bool precedes(Entry a, Entry b) {
  if (is_below(a.key, b.key)) return !DESCENDING;
  if (is_below(b.key, a.key)) return DESCENDING;
  return a.column < b.column;
}

INLINE Entry entry_at(int row, int place, PARAMETERS) {
  if (!is_first) return ((__global const Entry*)TENSOR(entries))[from + row * count + place];
  Entry entry;
  entry.column = place;
  source_compute(0, &entry.key, row, place, ARGUMENTS);
  return entry;
}

KERNEL {
  UNPACK_ARGUMENTS
  int row = get_global_id(0);
  if (row >= items) return;
  const int place = TAKE_REMAINDER(row, count);
  const int merged = DIVIDE(place, span);
  const int end = merged * span + min(span, count - merged * span);
  const Entry own = entry_at(row, place, ARGUMENTS);

  int rank = 0;
  for (int run = merged * span; run < end && rank < next_length;) {
    const int run_end = run + min(run_length, end - run);
    int low = run;
    for (int high = run_end; low < high;) {
      const int middle = low + (high - low) / 2;
      if (precedes(entry_at(row, middle, ARGUMENTS), own)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    rank += low - run;
    run = run_end;
  }
  if (rank >= next_length) return;
  if (is_last) {
    tail(&own.column, row, rank, ARGUMENTS);
  } else {
    ((__global Entry*)TENSOR(entries))[to + row * next_count + merged * next_length + rank] = own;
  }
}
