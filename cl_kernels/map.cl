// Any elementwise computation, copy or gather: the tail is all there is.
// Each work-item stores one run of TAIL_WIDTH elements.

KERNEL {
  UNPACK_ARGUMENTS
  const int run = get_global_id(0);
  if (run < runs) tail(0, run * TAIL_WIDTH, ARGUMENTS);
}
