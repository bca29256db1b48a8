// Pools the bins of boxes in images [images, height, width, channels]. See BoxPool.
//
// A work-item takes RUN channels of one bin. It AVERAGES the samples, or else takes the largest
// of their terms.

// The samples of a bin along one axis. Only those from `first` to before `end` can be in the image,
// so that a box of any size takes a bounded time.
typedef struct {
  float start, size, count;
  int first, end;
} Samples;

INLINE Samples samples_along(float corner, float extent, int bin, int bins, int given, int pixels) {
  Samples along;
  along.size = exact_quotient(extent, bins);
  along.start = corner + bin * along.size;
  along.count = given > 0 ? given : fmax(ceil(along.size), 0.0f);
  along.first = 0;
  along.end = given;
  if (given > 0) return along;
  // The samples are more than half a pixel apart.
  const float skipped = floor((-1 - along.start) * (along.count / along.size)) - 1;
  along.first = clamp(isnan(skipped) ? 0 : skipped, 0.0f, 0x1p30f);
  along.end = fmin(along.count, along.first + fmin(2.0f * pixels + 8, 0x1p29f));
  return along;
}

// The two pixels around a sample, and the weight of the second. False if the sample is outside.
INLINE bool locate(Samples along, int sample, int pixels, int* low, int* high, float* weight) {
  const float position = along.start + exact_quotient((sample + 0.5f) * along.size, along.count);
  if (!(position >= -1 && position <= pixels)) return false;
  *low = min((int)fmax(position, 0.0f), pixels - 1);
  *high = min(*low + 1, pixels - 1);
  *weight = *high > *low ? fmax(position, 0.0f) - *low : 0;
  return true;
}

KERNEL {
  UNPACK_ARGUMENTS
  int box = get_global_id(0);
  if (box >= items) return;
  const int channel = TAKE_REMAINDER(box, runs) * RUN;
  const int column = TAKE_REMAINDER(box, columns);
  const int row = TAKE_REMAINDER(box, rows);
  __global const float* edges = TENSOR(boxes) + 4 * box;
  const Samples across = samples_along(edges[0], edges[2], column, columns, samples, width);
  const Samples down = samples_along(edges[1], edges[3], row, rows, samples, height);
  __global const element* image = TENSOR(images) + channel * channel_stride +
                                  clamp(TENSOR(owners)[box], 0, image_count - 1) * image_stride;

  float pooled[RUN];
  UNROLLED(i, RUN) pooled[i] = AVERAGES ? 0 : -INFINITY;
  float inside = 0;
  for (int y = down.first; y < down.end; ++y) {
    int lines[2];
    float lower;
    if (!locate(down, y, height, &lines[0], &lines[1], &lower)) continue;
    // Adding up a line first keeps a large bin's sum from drifting.
    float line[RUN];
    UNROLLED(i, RUN) line[i] = 0;
    int in_line = 0;
    for (int x = across.first; x < across.end; ++x) {
      int places[2];
      float right;
      if (!locate(across, x, width, &places[0], &places[1], &right)) continue;
      ++in_line;
      UNROLLED(corner, 4) {
        const float weight = (corner / 2 ? lower : 1 - lower) * (corner % 2 ? right : 1 - right);
        float pixel[8];
        load_run(image + lines[corner / 2] * line_stride + places[corner % 2] * pixel_stride, true,
                 pixel, RUN);
        UNROLLED(i, RUN) {
          const float term = weight * pixel[i];
          line[i] += term;
          if (!AVERAGES && (term > pooled[i] || isnan(term))) pooled[i] = term;
        }
      }
    }
    if (AVERAGES) UNROLLED(i, RUN) pooled[i] += line[i];
    inside += in_line;
  }
  const float count = fmax(across.count * down.count, 1.0f);
  UNROLLED(i, RUN) {
    if (AVERAGES) pooled[i] /= count;
    if (!AVERAGES && inside < count && pooled[i] < 0) pooled[i] = 0;
  }
  UNROLLED(i, RUN / TAIL_WIDTH) {
    tail(pooled + i * TAIL_WIDTH, box, row, column, channel + i * TAIL_WIDTH, ARGUMENTS);
  }
}
