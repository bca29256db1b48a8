// The mean and the inverse deviation of groups of channels, over all pixels of an image.
//
// The source is [images, pixels, channels]. A first launch cuts the pixels into `parts` and leaves
// a State for each image, part and channel. A second, which MERGES, joins those of each group, and
// stores [2, images, channels].

KERNEL {
  UNPACK_ARGUMENTS
  __local State shared[GROUP_SIZE];
  const int row = own_row(ARGUMENTS);
  const int lane = own_lane(ARGUMENTS);
  int image = row;
#if MERGES
  const int first_channel = TAKE_REMAINDER(image, groups) * group;
  __global const State* states =
      (__global const State*)TENSOR(partials) + image * parts * channels + first_channel;
  State state = empty_state();
  Cascade cascade = start_cascade(state);
  for (int index = lane; index < (row < rows ? parts * group : 0); index += lanes) {
    int part = index;
    const int channel = TAKE_REMAINDER(part, group);
    state = merge_states(state, states[part * channels + channel]);
    state = step_cascade(&cascade, state, empty_state());
  }
  state = combine_lanes(finish_cascade(&cascade, state), shared, ARGUMENTS);
  const float scale = 1.0f / sqrt(state.sum / state.count + epsilon);
  for (int channel = lane; channel < (row < rows ? group : 0); channel += lanes) {
    tail(&state.centre, row * group + channel, ARGUMENTS);
    tail(&scale, (rows + row) * group + channel, ARGUMENTS);
  }
#else
  const int channel = TAKE_REMAINDER(image, channel_runs) * SOURCE_WIDTH;
  const uint first = TAKE_REMAINDER(image, parts) * (uint)part_pixels;
  const uint end = row < rows ? min((uint)pixels, first + part_pixels) : 0;

  float count = 0;
  float means[SOURCE_WIDTH] = {0};
  float squares[SOURCE_WIDTH] = {0};
  ROLLED for (uint pixel = first + lane; pixel < end; pixel += 4 * lanes) {
    float runs[4][SOURCE_WIDTH];
    UNROLLED(i, 4) source_compute(0, runs[i], image, min(pixel + i * lanes, end - 1), channel, ARGUMENTS);
    UNROLLED(i, 4) {
      if (pixel + i * lanes >= end) continue;
      const float share = 1.0f / ++count;
      UNROLLED(j, SOURCE_WIDTH) {
        const float gap = runs[i][j] - means[j];
        means[j] += gap * share;
        squares[j] += gap * (runs[i][j] - means[j]);
      }
    }
  }
  UNROLLED(j, SOURCE_WIDTH) {
    const State own = {means[j], squares[j], count};
    const State state = combine_lanes(own, shared, ARGUMENTS);
    if (row < rows && lane == 0) ((__global State*)TENSOR(partials))[row * SOURCE_WIDTH + j] = state;
    LOCAL_BARRIER();
  }
#endif
}
