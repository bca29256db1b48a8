// Applies updates, [count, width], to the slots of the source, [slots, width].
//
// A work-item owns one element of the output and looks its updates up in `order`, which lists them
// by slot. So no index decides where anything is written, and repeated ones need no atomics and
// give the same result in every run. COMBINE(a, b) applies an update.

// How many updates are for slots up to this one.
INLINE int updates_through(int slot, PARAMETERS) {
  int low = 0;
  for (int high = count; low < high;) {
    const int middle = low + (high - low) / 2;
    if (TENSOR(slots)[TENSOR(order)[middle]] <= slot) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

KERNEL {
  UNPACK_ARGUMENTS
  int slot = get_global_id(0);
  if (slot >= items) return;
  const int column = TAKE_REMAINDER(slot, width);
  source_value value;
  source_compute(0, &value, slot, column, ARGUMENTS);

  source_value lost = 0;
  for (int place = updates_through(slot - 1, ARGUMENTS); place < count; ++place) {
    const int update = TENSOR(order)[place];
    if (TENSOR(slots)[update] != slot) break;
    const source_value given = load_one(TENSOR(updates) + update * width + column);
#if LONG_SUMS
    ACCUMULATE(float, value, lost, given);
#else
    value = COMBINE(value, given);
#endif
  }
  tail(&value, slot, column, ARGUMENTS);
}
