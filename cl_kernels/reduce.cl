// Reduces each row of the source, [rows, columns], to one element.

// A lane merges this many elements before it adds them to its total, which keeps the rounding
// error of a long sum small.
#define BLOCK 256

KERNEL {
  UNPACK_ARGUMENTS
  __local State shared[COOPERATIVE ? GROUP_SIZE : 1];
  const int row = own_row(ARGUMENTS);
  const int lane = own_lane(ARGUMENTS);
  const int count = row < rows ? (columns - lane + lanes - 1) / lanes : 0;

  const State empty = {neutral, -1};
  State total = empty;
  for (int start = 0; start < count; start += BLOCK) {
    State block = empty;
    const int end = min(start + BLOCK, count);
    _Pragma("unroll 4") for (int step = start; step < end; ++step) {
      State one;
      one.index = lane + step * lanes;
      source_compute(0, &one.value, row, one.index, ARGUMENTS);
      block = merge_states(block, one);
    }
    total = merge_states(total, block);
  }
  total = combine_lanes(total, shared, ARGUMENTS);

  if (row < rows && lane == 0) {
#if FINDS_INDEX
    const long index = total.index;
    tail(&index, row, ARGUMENTS);
#else
    tail(&total.value, row, ARGUMENTS);
#endif
  }
}
