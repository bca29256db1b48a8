// Attention on NVIDIA's tensor cores, for halves and for floats as in tf32.cl. It never stores the scores.
//
// Each of four warps takes 16 queries and walks the keys TILE_N at a time. The scores come out of one
// multiply in just the layout in which the next reads its weights, so they stay in registers.
// KEY_SIZE and VALUE_SIZE are the head sizes, rounded up to 16.

#define TILE_N (ELEMENT_IS_HALF ? 64 : 32)
#define ELEMENT_BYTES (ELEMENT_IS_HALF ? 2 : 4)
#define CHUNK (16 / ELEMENT_BYTES)
#define KEY_STEPS (KEY_SIZE / CHUNK / 2)
// In bytes. The 16 extra keep any eight rows in different banks.
#define KEY_PITCH (KEY_SIZE * ELEMENT_BYTES + 16)
#define VALUE_PITCH (VALUE_SIZE * ELEMENT_BYTES + 16)
// The queries pass through the values' memory on their way to registers, and the results through all
// of it, so that the tail writes whole lines. The selector works out LOCAL_BYTES for that.
#define RESULT_PITCH (VALUE_SIZE + 8)
#define ROW_RUNS (VALUE_SIZE / TAIL_WIDTH)

// Starts to copy `count` rows of `size` elements. What lies past `rows` or `columns` is zero.
#define COPY_ROWS(to, count, size, from, from_pitch, rows, columns)                       \
  UNROLLED(i, count * size / CHUNK / GROUP_SIZE) {                                        \
    const int row = (i * GROUP_SIZE + (uint)get_local_id(0)) / (size / CHUNK);            \
    const int column = (i * GROUP_SIZE + (uint)get_local_id(0)) % (size / CHUNK) * CHUNK; \
    const bool inside = row < rows && column < columns;                                   \
    copy_async(to + row * (size * ELEMENT_BYTES + 16) + column * ELEMENT_BYTES,           \
               from + (inside ? row * from_pitch + column : 0), inside, false);           \
  }                                                                                       \
  COMMIT_COPIES()

// Four neighbouring lanes share a query.
INLINE float from_lane_xor(float value, int mask) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
  return value;
}

// Loads one step along the head for 16 keys.
INLINE void load_keys(uint* to, uint key_tile, int first, int step) {
  const uint lane = get_local_id(0) % 32;
  load_matrices(to, key_tile + (first + lane / 16 * 8 + lane % 8) * KEY_PITCH +
                        (2 * step + lane / 8 % 2) * 16);
}

#if ELEMENT_IS_HALF
INLINE void multiply_keys(float (*scores)[4], uint (*queries)[4], uint key_tile) {
  UNROLLED(d, KEY_STEPS) {
    UNROLLED(j, TILE_N / 16) {
      uint key[4];
      load_keys(key, key_tile, 16 * j, d);
      multiply_fragments(scores[2 * j], queries[d], key);
      multiply_fragments(scores[2 * j + 1], queries[d], key + 2);
    }
  }
}

INLINE void gather_values(float (*gathered)[4], float (*scores)[4], uint value_tile) {
  const uint lane = get_local_id(0) % 32;
  UNROLLED(step, TILE_N / 16) {
    uint weights[4];
    UNROLLED(i, 4) {
      const float* pair = scores[2 * step + i / 2] + i % 2 * 2;
      weights[i] = pack_halves(pair[0], pair[1]);
    }
    UNROLLED(j, VALUE_SIZE / 16) {
      uint value[4];
      load_matrices_transposed(
          value, value_tile + (16 * step + lane % 16) * VALUE_PITCH + (2 * j + lane / 16) * 16);
      multiply_fragments(gathered[2 * j], weights, value);
      multiply_fragments(gathered[2 * j + 1], weights, value + 2);
    }
  }
}
#else
// As multiply_fragments, over 8 floats.
INLINE void multiply_floats(float* sums, float* corrections, const uint* a, const uint* b) {
  uint high[6];
  uint low[6];
  UNROLLED(i, 6) {
    const uint bits = i < 4 ? a[i] : b[i - 4];
    high[i] = high_part(bits);
    low[i] = low_part(bits, high[i]);
  }
  multiply_fragments(sums, high, high + 4);
  if (CORRECTS) multiply_fragments(corrections, high, low + 4);
  if (CORRECTS) multiply_fragments(corrections, low, high + 4);
}

INLINE void multiply_keys(float (*scores)[4], uint (*queries)[4], uint key_tile) {
  float corrections[TILE_N / 8][4] = {{0}};
  UNROLLED(d, KEY_STEPS) {
    UNROLLED(j, TILE_N / 16) {
      uint key[4];
      load_keys(key, key_tile, 16 * j, d);
      UNROLLED(i, 2) multiply_floats(scores[2 * j + i], corrections[2 * j + i], queries[d], key + 2 * i);
    }
  }
  UNROLLED(j, TILE_N / 8) {
    UNROLLED(i, 4) scores[j][i] = corrected(scores[j][i], corrections[j][i]);
  }
}

// A lane has the weights of two neighbouring keys, so it takes the values of those.
INLINE void gather_values(float (*gathered)[4], float (*scores)[4], uint value_tile) {
  const uint lane = get_local_id(0) % 32;
  __local const uint* own =
      (__local const uint*)(size_t)(value_tile + lane % 4 * 2 * VALUE_PITCH + lane / 4 * 4);
  float sums[VALUE_SIZE / 8][4] = {{0}};
  float corrections[VALUE_SIZE / 8][4] = {{0}};
  UNROLLED(step, TILE_N / 8) {
    uint weights[4];
    UNROLLED(i, 4) weights[i] = as_uint(scores[step][i % 2 * 2 + i / 2]);
    UNROLLED(j, VALUE_SIZE / 8) {
      uint value[2];
      UNROLLED(i, 2) value[i] = own[(8 * step + i) * (VALUE_PITCH / 4) + 8 * j];
      multiply_floats(sums[j], corrections[j], weights, value);
    }
  }
  UNROLLED(j, VALUE_SIZE / 8) {
    UNROLLED(i, 4) gathered[j][i] += corrected(sums[j][i], corrections[j][i]);
  }
}
#endif

KERNEL {
  UNPACK_ARGUMENTS
  __local uint4 memory[LOCAL_BYTES / 16];
  const uint key_tile = local_address(memory);
  const uint value_tile = key_tile + TILE_N * KEY_PITCH;
  const uint lane = get_local_id(0) % 32;
  const uint warp = get_local_id(0) / 32;
  int batch = get_group_id(0);
  const int first_query = TAKE_REMAINDER(batch, tiles_m) * TILE_M;
  const int own_query = first_query + 16 * warp + lane / 4;
  __global const element* own_queries =
      TENSOR(queries) + queries_batch_offset(batch, ARGUMENTS) + first_query * queries_pitch;
  __global const element* own_keys = TENSOR(keys) + keys_batch_offset(batch, ARGUMENTS);
  __global const element* own_values = TENSOR(values) + values_batch_offset(batch, ARGUMENTS);

  uint query_fragments[KEY_STEPS][4];
  COPY_ROWS(value_tile, TILE_M, KEY_SIZE, own_queries, queries_pitch, m - first_query, key_size);
  COPY_ROWS(key_tile, TILE_N, KEY_SIZE, own_keys, keys_pitch, n, key_size);
  AWAIT_COPIES(0);
  LOCAL_BARRIER();
  UNROLLED(d, KEY_STEPS) {
    load_matrices(query_fragments[d],
                  value_tile + (16 * warp + lane % 16) * KEY_PITCH + (2 * d + lane / 16) * 16);
  }

  float highest[2] = {-INFINITY, -INFINITY};
  float total[2] = {0, 0};
  float gathered[VALUE_SIZE / 8][4] = {{0}};
#if LONG_SUMS
  float block_highest[2] = {-INFINITY, -INFINITY};
  volatile BlockSum blocks[2][VALUE_SIZE / 4 + 1];
  UNROLLED(row, 2) clear_blocks(blocks[row], VALUE_SIZE / 4 + 1);
#endif
  const int end = keys_seen(batch, first_query + TILE_M, ARGUMENTS);
  // Values arrive while the keys are multiplied, and the next keys while the values are.
  ROLLED for (int first_key = 0; first_key < end; first_key += TILE_N) {
    source_fetch_ahead(batch, min(own_query + (int)lane % 2 * 8, m - 1),
                       min(first_key + (int)lane % 4 / 2 * (TILE_N - 16), n - 1), ARGUMENTS);
    AWAIT_COPIES(0);
    LOCAL_BARRIER();
    COPY_ROWS(value_tile, TILE_N, VALUE_SIZE, own_values + first_key * values_pitch, values_pitch,
              n - first_key, value_size);

    float scores[TILE_N / 8][4] = {{0}};
    multiply_keys(scores, query_fragments, key_tile);

    UNROLLED(row, 2) {
      float new_highest = highest[row];
      UNROLLED(j, TILE_N / 4) {
        float* score = scores[j / 2] + 2 * row + j % 2;
        *score = score_of(*score, batch, own_query + 8 * row,
                          first_key + j / 2 * 8 + lane % 4 * 2 + j % 2, ARGUMENTS);
        new_highest = fmax(new_highest, *score);
      }
      new_highest = fmax(new_highest, from_lane_xor(new_highest, 1));
      new_highest = fmax(new_highest, from_lane_xor(new_highest, 2));
      const float rescale = weight_of(highest[row], new_highest);
      highest[row] = new_highest;
      total[row] *= rescale;
      UNROLLED(j, VALUE_SIZE / 4) gathered[j / 2][2 * row + j % 2] *= rescale;
      UNROLLED(j, TILE_N / 4) {
        float* score = scores[j / 2] + 2 * row + j % 2;
        *score = weight_of(*score, new_highest);
        total[row] += *score;
      }
    }

    AWAIT_COPIES(0);
    LOCAL_BARRIER();
    if (first_key + TILE_N < end) {
      COPY_ROWS(key_tile, TILE_N, KEY_SIZE, own_keys + (first_key + TILE_N) * keys_pitch, keys_pitch,
                n - first_key - TILE_N, key_size);
    }
    gather_values(gathered, scores, value_tile);
#if LONG_SUMS
    if (ends_block(first_key + TILE_N, end)) {
      const bool is_last = first_key + TILE_N >= end;
      UNROLLED(row, 2) {
        const float rescale = weight_of(block_highest[row], highest[row]);
        block_highest[row] = highest[row];
        total[row] = set_aside(blocks[row] + VALUE_SIZE / 4, rescale, total[row], is_last);
        UNROLLED(j, VALUE_SIZE / 4) {
          float* sum = gathered[j / 2] + 2 * row + j % 2;
          *sum = set_aside(blocks[row] + j, rescale, *sum, is_last);
        }
      }
    }
#endif
  }

  __local float* results = (__local float*)memory + 16 * warp * RESULT_PITCH;
  LOCAL_BARRIER();
  UNROLLED(row, 2) {
    total[row] += from_lane_xor(total[row], 1);
    total[row] += from_lane_xor(total[row], 2);
    UNROLLED(j, VALUE_SIZE / 8) {
      *(__local float2*)(results + (lane / 4 + 8 * row) * RESULT_PITCH + 8 * j + lane % 4 * 2) =
          (float2)(weighted_mean(gathered[j][2 * row], total[row]),
                   weighted_mean(gathered[j][2 * row + 1], total[row]));
    }
  }
  LOCAL_BARRIER();
  ROLLED for (uint index = lane; index < 16 * ROW_RUNS; index += 32) {
    const int query = first_query + 16 * warp + index / ROW_RUNS;
    const int column = index % ROW_RUNS * TAIL_WIDTH;
    __local const float* from = results + index / ROW_RUNS * RESULT_PITCH + column;
    float run[TAIL_WIDTH];
    if (TAIL_WIDTH == 1) run[0] = *from;
    UNROLLED(i, TAIL_WIDTH / 4) unpack_four(((__local const float4*)from)[i], run + 4 * i);
    if (query < m && column < value_size) tail(run, batch, query, column, ARGUMENTS);
  }
}
