// Softmax, or normalization by mean and variance, of each row of the source, [rows, columns].
//
// One pass gathers the statistics, and a second computes the source again, from cache, and stores.
// So one kernel serves rows of any length. TAIL_WIDTH is SOURCE_WIDTH or 1. With
// HIDDEN_ROWS_ARE_ZERO, the softmax of a row of minus infinity is 0 and not NaN.

KERNEL {
  UNPACK_ARGUMENTS
  __local State shared[COOPERATIVE ? GROUP_SIZE : 1];
  const int row = own_row(ARGUMENTS);
  const uint first = own_lane(ARGUMENTS) * SOURCE_WIDTH;
  const uint end = row < rows ? columns : 0;
  float run[SOURCE_WIDTH];

  State state = empty_state();
  Cascade cascade = start_cascade(state);
  ROLLED for (uint column = first; column < end; column += lanes * SOURCE_WIDTH) {
    source_compute(0, run, row, column, ARGUMENTS);
    state = step_cascade(&cascade, merge_states(state, run_state(run)), empty_state());
  }
  state = combine_lanes(finish_cascade(&cascade, state), shared, ARGUMENTS);

#if NORMALIZE_KIND == SOFTMAX
  // Such a row's sum is its length, or NaN if it holds one.
  if (HIDDEN_ROWS_ARE_ZERO && state.centre == -INFINITY) state.centre = 0.0f;
  const float scale = 1.0f / state.sum;
#define NORMALIZED(centred) exp(centred) * scale
#elif NORMALIZE_KIND == LOG_SOFTMAX
  const float shift = log(state.sum);
#define NORMALIZED(centred) (centred) - shift
#else
  const float scale = 1.0f / sqrt(state.sum / columns + epsilon);
#define NORMALIZED(centred) (centred) * scale
#endif

  ROLLED for (uint column = first; column < end; column += lanes * SOURCE_WIDTH) {
    source_compute(0, run, row, column, ARGUMENTS);
    UNROLLED(i, SOURCE_WIDTH) run[i] = NORMALIZED(run[i] - state.centre);
    UNROLLED(i, SOURCE_WIDTH / TAIL_WIDTH) {
      tail(run + i * TAIL_WIDTH, row, column + i * TAIL_WIDTH, ARGUMENTS);
    }
  }
}
