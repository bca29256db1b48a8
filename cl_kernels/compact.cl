// Lists where the source, [count], is true, then where it is false, and then how many are true.
//
// A work-item takes `run` neighbouring elements. Where there are several work-groups, a first launch
// with `is_last` 0 leaves each one's number of true elements in `totals`.

// Gives the sum over the work-items before this one, and over all.
INLINE int2 sums_in_group(int own, __local int* sums) {
  const int item = get_local_id(0);
  int through = own;
  sums[item] = own;
  LOCAL_BARRIER();
  for (int reach = 1; reach < GROUP_SIZE; reach *= 2) {
    if (item >= reach) through += sums[item - reach];
    LOCAL_BARRIER();
    sums[item] = through;
    LOCAL_BARRIER();
  }
  return (int2)(through - own, sums[GROUP_SIZE - 1]);
}

INLINE bool is_true(int place, PARAMETERS) {
  source_value value;
  source_compute(0, &value, place, ARGUMENTS);
  return value != 0;
}

KERNEL {
  UNPACK_ARGUMENTS
  __local int sums[GROUP_SIZE];
  __local int elsewhere[2];  // In the work-groups before this one, and in those after it.
  const int item = get_local_id(0);
  const int group = get_group_id(0);
  const int first = min((long)get_global_id(0) * run, (long)count);
  const int end = first + min(run, count - first);

  if (item == 0) elsewhere[0] = elsewhere[1] = 0;
  LOCAL_BARRIER();
  for (int other = item; is_last && other < groups; other += GROUP_SIZE) {
    if (other != group) atomic_add(elsewhere + (other > group), TENSOR(totals)[other]);
  }
  int own = 0;
  for (int place = first; place < end; ++place) own += is_true(place, ARGUMENTS);
  const int2 here = sums_in_group(own, sums);

  if (is_last) {
    const int total = elsewhere[0] + here.y + elsewhere[1];
    int before = elsewhere[0] + here.x;
    for (int place = first; place < end; ++place) {
      const bool is_listed = is_true(place, ARGUMENTS);
      tail(&place, is_listed ? before : total + (place - before), ARGUMENTS);
      before += is_listed;
    }
    if (get_global_id(0) == 0) tail(&total, count, ARGUMENTS);
  } else if (item == 0) {
    TENSOR(totals)[group] = here.y;
  }
}
