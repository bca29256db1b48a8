// Reduces each row of the source, [rows, columns], to one element.
//
// A lane merges BLOCK elements before it adds them to its total, which keeps the rounding error of
// a long sum small.

KERNEL {
  UNPACK_ARGUMENTS
  __local State shared[COOPERATIVE ? GROUP_SIZE : 1];
  const int row = own_row(ARGUMENTS);
  const int lane = own_lane(ARGUMENTS);
  // Unsigned, because a row may have 2^31 - 1 columns.
  const uint count = row < rows ? ((uint)columns + (lanes - 1 - lane)) / lanes : 0;

  const State empty = {neutral, -1};
  State total = empty;
  Cascade cascade = start_cascade(empty);
  for (uint start = 0; start < count; start += BLOCK) {
    State block = empty;
    const int end = min(start + BLOCK, count);
    _Pragma("unroll 4") for (int step = start; step < end; ++step) {
      State one;
      one.index = lane + step * lanes;
      source_compute(0, &one.value, row, one.index, ARGUMENTS);
      block = merge_states(block, one);
    }
    total = step_cascade(&cascade, merge_states(total, block), empty);
  }
  total = combine_lanes(finish_cascade(&cascade, total), shared, ARGUMENTS);

  if (row < rows && lane == 0) {
#if FINDS_INDEX
    const long index = total.index;
    tail(&index, row, ARGUMENTS);
#else
    tail(&total.value, row, ARGUMENTS);
#endif
  }
}
