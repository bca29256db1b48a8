// Tells which candidates of each row of the source, [rows, count], overlap no kept one before them.
//
// A launch takes the candidates from `first` to `end`. One work-group settles those of a row, in
// tiles: each work-item compares its candidate with the kept boxes and with the tile's earlier
// ones, and then one goes through the tile in order. So that few rows still use the whole device, a
// launch that `screens` comes before each later section. There a work-group compares a candidate at
// a time with all that the earlier sections kept.
//
// `scratch` holds the kept boxes [rows, count], how many they are [rows], and the verdicts of the
// screening [rows, count]. With CENTRED, a box is a centre and extents, and else two corners.

#define WORDS ((GROUP_SIZE + 31) / 32)

// The lower corner, and then the upper one.
INLINE float4 box_at(int row, int rank, PARAMETERS) {
  const int box = DIVIDE(row, classes) * count + TENSOR(order)[row * count + rank];
  __global const element* from = TENSOR(boxes) + box * 4;
  const float2 a = (float2)(load_one(from), load_one(from + 1));
  const float2 b = (float2)(load_one(from + 2), load_one(from + 3));
#if CENTRED
  return (float4)(a - b * 0.5f, a + b * 0.5f);
#else
  return (float4)(a >= b ? b : a, a >= b ? a : b);
#endif
}

// As an fma, it is rounded before a sum takes it.
INLINE float area_of(float2 sides) { return fma(sides.x, sides.y, 0.0f); }

INLINE bool overlaps(float4 a, float4 b, float threshold) {
  const float2 sides = fmin(a.hi, b.hi) - fmax(a.lo, b.lo);
  if (!(sides.x > 0 && sides.y > 0)) return false;
  const float shared = area_of(sides);
  const float whole = area_of(a.hi - a.lo) + area_of(b.hi - b.lo) - shared;
  return whole > 0 && exact_quotient(shared, whole) > threshold;
}

INLINE bool is_candidate(int row, int rank, PARAMETERS) {
  source_value value = 0;
  if (rank < end) source_compute(0, &value, row, rank, ARGUMENTS);
  return value != 0;
}

KERNEL {
  UNPACK_ARGUMENTS
  __local float4 tile[GROUP_SIZE];
  __local uint rivals[GROUP_SIZE][WORDS];  // A bit for each earlier box of the tile that overlaps.
  __local uint is_alive[GROUP_SIZE];
  __local uint chosen[WORDS];
  __local int is_covered;
  const int item = get_local_id(0);
  int row = get_group_id(0);
  int screened = first + TAKE_REMAINDER(row, groups_in_row);
  const int limit = TENSOR(limits)[0];
  const float threshold = as_float(TENSOR(thresholds)[0]);
  __global float4* kept = (__global float4*)TENSOR(scratch) + row * count;
  __global int* kept_counts = (__global int*)((__global float4*)TENSOR(scratch) + rows * count);
  __global int* verdicts = kept_counts + rows + row * count;
  const int kept_before = first == 0 ? 0 : kept_counts[row];
  // Every work-item has read that count before one of them writes it.
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (; screens && kept_before < limit && is_candidate(row, screened, ARGUMENTS);
       screened += groups_in_row) {
    if (item == 0) is_covered = 0;
    LOCAL_BARRIER();
    const float4 box = box_at(row, screened, ARGUMENTS);
    bool is_found = false;
    for (int i = item; i < kept_before && !is_found; i += GROUP_SIZE)
      is_found = overlaps(box, kept[i], threshold);
    if (is_found) atomic_or(&is_covered, 1);
    LOCAL_BARRIER();
    if (item == 0) verdicts[screened] = is_covered;
  }

  int kept_count = kept_before;
  int start = first;
  for (; !screens && kept_count < limit && is_candidate(row, start, ARGUMENTS);
       start += GROUP_SIZE) {
    const int rank = start + item;
    bool lives = is_candidate(row, rank, ARGUMENTS) && (first == 0 || verdicts[rank] == 0);
    const float4 box = lives ? box_at(row, rank, ARGUMENTS) : (float4)0;
    for (int i = kept_before; i < kept_count && lives; ++i)
      lives = !overlaps(box, kept[i], threshold);
    tile[item] = box;
    is_alive[item] = lives;
    LOCAL_BARRIER();

    for (int word = 0; word < WORDS; ++word) {
      uint bits = 0;
      for (int i = word * 32; lives && i < min(word * 32 + 32, item); ++i)
        bits |= (uint)overlaps(box, tile[i], threshold) << i % 32;
      rivals[item][word] = bits;
    }
    LOCAL_BARRIER();

    if (item == 0) {
      uint taken[WORDS] = {0};
      int room = limit - kept_count;
      UNROLLED(word, WORDS) {
        for (int i = word * 32; i < min(word * 32 + 32, min(GROUP_SIZE, end - start)); ++i) {
          uint beaten = 0;
          UNROLLED(other, WORDS) beaten |= other <= word ? rivals[i][other] & taken[other] : 0;
          const uint stays = is_alive[i] && beaten == 0 && room > 0;
          taken[word] |= stays << i % 32;
          room -= stays;
        }
        chosen[word] = taken[word];
      }
    }
    LOCAL_BARRIER();

    int place = kept_count + popcount(chosen[item / 32] & ((1u << item % 32) - 1));
    for (int word = 0; word < WORDS; ++word) {
      if (word < item / 32) place += popcount(chosen[word]);
      kept_count += popcount(chosen[word]);
    }
    const int is_kept = chosen[item / 32] >> item % 32 & 1;
    if (is_kept) kept[place] = box;
    if (rank < end) tail(&is_kept, row, rank, ARGUMENTS);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
  if (!screens) {
    const int is_kept = 0;
    for (int rank = start + item; rank < end; rank += GROUP_SIZE)
      tail(&is_kept, row, rank, ARGUMENTS);
    if (item == 0) kept_counts[row] = kept_count;
  }
}
