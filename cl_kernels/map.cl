// Any elementwise computations, copies or gathers: the tails are all there is.
//
// PARTS lists PART(tail, width) for each. They take the work-items in turn, and each work-item
// stores one run of `width` elements.

#define PART(tail, width)                \
  if (run < tail##_runs) {               \
    tail(0, run * width, ARGUMENTS);     \
    return;                              \
  }                                      \
  run -= tail##_runs;

KERNEL {
  UNPACK_ARGUMENTS
  int run = get_global_id(0);
  PARTS
}
