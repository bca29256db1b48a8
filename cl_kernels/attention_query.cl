// Attention for a few queries, as in decoding, where the time goes to reading keys and values.
//
// A work-group takes one query, and its work-items share the keys, GROUP_SIZE at a time. Each
// scores one key. Then each gathers four columns of the values of every SLICES-th key, with a
// softmax of its own, and the slices are merged at the end. KEY_SIZE is the head size, and
// VALUE_SIZE is that of the values, rounded up to a power of two.
//
// When there are few queries for the device, `splits` work-groups each take `split_keys` of the
// keys. Their parts are merged in a fixed order: by the last to finish if COMBINES_IN_ONE_LAUNCH,
// and else by a second launch with a `split_keys` of 0.

#define ACROSS (VALUE_SIZE / 4)
#define SLICES (GROUP_SIZE / ACROSS)

KERNEL {
  UNPACK_ARGUMENTS
  __local float4 own_query[KEY_SIZE / 4];
  __local float scores[GROUP_SIZE];
  __local float4 slice_sums[GROUP_SIZE];
  __local float2 slice_softmaxes[SLICES];  // The highest score, and the sum of the weights.

  int batch = get_group_id(0);
  const int split = TAKE_REMAINDER(batch, groups_per_query);
  const int index = batch;
  const int query = TAKE_REMAINDER(batch, tiles_m);
  const int id = get_local_id(0);
  const int slice = id / ACROSS;
  const int column = id % ACROSS * 4;
  __global const element* own_keys = TENSOR(keys) + keys_batch_offset(batch, ARGUMENTS);
  __global const element* own_values =
      TENSOR(values) + values_batch_offset(batch, ARGUMENTS) + min(column, value_size - 4);
  if (id < KEY_SIZE / 4) {
    own_query[id] = load_four(TENSOR(queries) + queries_batch_offset(batch, ARGUMENTS) +
                              query * queries_pitch + 4 * id);
  }

  float highest = -INFINITY;
  float total = 0, lost_total = 0;
  float4 gathered = 0, lost = 0;
  const int first_own_key = split * split_keys;
  const int end = first_own_key + min(split_keys, n - first_own_key);
  ROLLED for (int first_key = first_own_key; first_key < end; first_key += GROUP_SIZE) {
    LOCAL_BARRIER();
    __global const element* key = own_keys + min(first_key + id, n - 1) * keys_pitch;
    float product = 0;
    UNROLLED(d, KEY_SIZE / 4) product += dot(own_query[d], load_four(key + 4 * d));
    scores[id] = score_of(product, batch, query, first_key + id, ARGUMENTS);
    LOCAL_BARRIER();

    float new_highest = highest;
    UNROLLED(i, ACROSS) new_highest = fmax(new_highest, scores[slice + i * SLICES]);
    float weights = 0;
    float4 weighted = 0;
    UNROLLED(i, ACROSS) {
      const int row = first_key + slice + i * SLICES;
      const float weight = weight_of(scores[slice + i * SLICES], new_highest);
      weights += weight;
      weighted += weight * (row < n ? load_four(own_values + row * values_pitch) : (float4)0);
    }
    const float rescale = weight_of(highest, new_highest);
    highest = new_highest;
    total *= rescale;
    lost_total *= rescale;
    gathered *= rescale;
    lost *= rescale;
    ACCUMULATE(float, total, lost_total, weights);
    ACCUMULATE(float4, gathered, lost, weighted);
  }

  slice_sums[id] = gathered;
  if (column == 0) slice_softmaxes[slice] = (float2)(highest, total);
  LOCAL_BARRIER();
  if (slice == 0) {
    UNROLLED(other, SLICES) highest = fmax(highest, slice_softmaxes[other].x);
    total = 0;
    gathered = 0;
    UNROLLED(other, SLICES) {
      const float rescale = weight_of(slice_softmaxes[other].x, highest);
      total += rescale * slice_softmaxes[other].y;
      gathered += rescale * slice_sums[other * ACROSS + id];
    }
  }

  bool stores = slice == 0 && column < value_size;
  if (splits > 1) {
    // A part is its columns, and then its highest score and the sum of its weights.
    __global float4* parts = (__global float4*)TENSOR(partials) + index * splits * (ACROSS + 1);
    if (split_keys > 0 && slice == 0) {
      parts[split * (ACROSS + 1) + id] = gathered;
      if (id == 0) parts[split * (ACROSS + 1) + ACROSS] = (float4)(highest, total, 0, 0);
    }
#if COMBINES_IN_ONE_LAUNCH
    stores &= arrives_last(index, (__local int*)scores, ARGUMENTS);
#else
    stores &= split_keys == 0;
#endif
    highest = -INFINITY;
    total = 0;
    gathered = 0;
    _Pragma("unroll 4") for (int other = 0; other < (stores ? splits : 0); ++other) {
      const float4 softmax = parts[other * (ACROSS + 1) + ACROSS];
      const float new_highest = fmax(highest, softmax.x);
      const float before = weight_of(highest, new_highest);
      const float own = weight_of(softmax.x, new_highest);
      highest = new_highest;
      total = total * before + softmax.y * own;
      gathered = gathered * before + parts[other * (ACROSS + 1) + id] * own;
    }
  }
  if (!stores) return;
  float run[4];
  unpack_four(gathered, run);
  UNROLLED(lane, 4) run[lane] = weighted_mean(run[lane], total);
  tail(run, batch, query, column, ARGUMENTS);
}
