// Convolution whose groups have too few outputs to fill a tile.
//
// Each work-item computes four outputs of one group for SPAN pixels, straight from global memory,
// and loads RUN channels at a time. Its neighbours have the next outputs and the next groups, so
// they read neighbouring weights and channels.

KERNEL {
  UNPACK_ARGUMENTS
  int span = get_global_id(0);
  if (span >= items) return;
  const int column = TAKE_REMAINDER(span, column_runs) * 4;
  const int group = TAKE_REMAINDER(span, groups);
  Place origins[SPAN];
  UNROLLED(i, SPAN) origins[i] = window_origin(min(span * SPAN + i, pixels - 1), ARGUMENTS);
  __global const element* own_input = TENSOR(input) + group * group_pitch;
  __global const element* own_weights = TENSOR(weights) + group * weights_group_pitch + column;

  real sums[SPAN][4] = {{0}};
  real lost[SPAN][4] = {{0}};
  ROLLED for (int index = 0; index < taps; ++index) {
    const Place tap = window_tap(index, ARGUMENTS);
    int offsets[SPAN];
    bool inside[SPAN];
    UNROLLED(i, SPAN) inside[i] = window_reads(origins[i], tap, offsets + i, ARGUMENTS);
    ROLLED for (int channel = 0; channel < channels; channel += RUN) {
      real factors[RUN][4];
      UNROLLED(j, RUN) load_run(own_weights + j * weights_pitch, true, factors[j], 4);
      own_weights += RUN * weights_pitch;
      real runs[SPAN][RUN];
      UNROLLED(i, SPAN)
        load_run(own_input + (offsets[i] + channel * channel_pitch), inside[i], runs[i], RUN);
      UNROLLED(i, SPAN) {
        UNROLLED(j, RUN) {
          UNROLLED(output, 4)
            ACCUMULATE(real, sums[i][output], lost[i][output], runs[i][j] * factors[j][output]);
        }
      }
    }
  }
  UNROLLED(i, SPAN) {
    UNROLLED(j, 4 / TAIL_WIDTH) {
      if (span * SPAN + i < pixels && column + j < columns)
        tail(sums[i] + j, group, span * SPAN + i, column + j, ARGUMENTS);
    }
  }
}
