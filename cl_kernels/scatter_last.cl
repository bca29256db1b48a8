// Replaces slots of the source, [slots, width], by the last of their updates, [count, width].
//
// There are three launches, by `step`: to clear `winners`, to leave each slot's highest update
// there, and to store the result. So repeated indices give the same result in every run.

KERNEL {
  UNPACK_ARGUMENTS
  int index = get_global_id(0);
  if (index >= items) return;
  if (step == 0) {
    TENSOR(winners)[index] = -1;
  } else if (step == 1) {
    const int slot = TENSOR(slots)[index];
    if ((uint)slot < slot_count) atomic_max(TENSOR(winners) + slot, index);
  } else {
    const int column = TAKE_REMAINDER(index, width);
    const int update = TENSOR(winners)[index];
    source_value value;
    source_compute(0, &value, index, column, ARGUMENTS);
    if (update >= 0) value = load_one(TENSOR(updates) + update * width + column);
    tail(&value, index, column, ARGUMENTS);
  }
}
