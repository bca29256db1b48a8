// One pass of a fast Fourier transform of each row of the source, [rows, length, 2], in Stockham's
// order, which needs no sorting.
//
// The passes so far have left transforms of `done` elements each, and this one joins `radix` of
// them into one of `joined`. A work-item finds one of a row's first `kept` elements, so that any
// radix is only an argument. The first pass reads the source, the last calls the tail, and the
// others go between two parts of `passing`. `turns` holds the roots of unity.

INLINE float2 element_at(int row, int place, PARAMETERS) {
  if (!is_first) return ((__global const float2*)TENSOR(passing))[from + row * length + place];
  float real, imaginary;
  source_compute(0, &real, row, place, 0, ARGUMENTS);
  source_compute(0, &imaginary, row, place, 1, ARGUMENTS);
  return (float2)(real, imaginary);
}

KERNEL {
  UNPACK_ARGUMENTS
  int row = get_global_id(0);
  if (row >= items) return;
  const int place = TAKE_REMAINDER(row, kept);
  int block = place;
  const int frequency = TAKE_REMAINDER(block, joined);
  const int first = block * done + frequency - DIVIDE(frequency, done) * done;

  float2 sum = element_at(row, first, ARGUMENTS);
  int angle = 0;
  for (int term = 1; term < radix; ++term) {
    angle += frequency * blocks;
    angle -= angle >= length ? length : 0;
    const float cosine = TENSOR(turns)[2 * angle];
    const float sine = TENSOR(turns)[2 * angle + 1] * direction;
    const float2 value = element_at(row, first + term * blocks * done, ARGUMENTS);
    sum += (float2)(value.x * cosine - value.y * sine, value.x * sine + value.y * cosine);
  }
  if (!is_last) {
    ((__global float2*)TENSOR(passing))[to + row * length + place] = sum;
    return;
  }
  ROLLED for (int part = 0; part < parts; ++part) {
    const float stored = part == 0 ? sum.x : sum.y;
    tail(&stored, row, place, part, ARGUMENTS);
  }
}
