// Puts new rows into caches that have one shape. CACHES lists APPEND(name) for each.
//
// `groups_per_entry` work-groups share the `added` elements of an entry, and the zeros after them.

#define APPEND(name)                                                         \
  {                                                                          \
    name##_source_value fresh = 0;                                           \
    if (i < added) name##_source_compute(0, &fresh, entry * added + i, ARGUMENTS); \
    name##_tail(&fresh, entry, start + i, ARGUMENTS);                        \
  }

KERNEL {
  UNPACK_ARGUMENTS
  int entry = get_group_id(0);
  const int group = TAKE_REMAINDER(entry, groups_per_entry);
  const int start = first_new_row(entry, ARGUMENTS) * row_size;
  const uint count = start < 0 ? 0 : entry_size - start;
  ROLLED for (uint i = group * GROUP_SIZE + get_local_id(0); i < count;
              i += groups_per_entry * GROUP_SIZE) {
    CACHES
  }
}
