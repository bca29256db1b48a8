// Attention on NVIDIA's tensor cores, for halves. It never stores the scores.
//
// Each of four warps takes 16 queries and walks the keys 64 at a time. The scores come out of one
// multiply in just the layout in which the next reads its weights, so they stay in registers.
// KEY_SIZE and VALUE_SIZE are the head sizes, rounded up to 16.

#define TILE_N 64
// In bytes. The 16 extra keep any eight rows in different banks.
#define KEY_PITCH (KEY_SIZE * 2 + 16)
#define VALUE_PITCH (VALUE_SIZE * 2 + 16)

// Starts to copy 64 rows of `size` halves. What lies past `rows` or `columns` is zero.
#define COPY_ROWS(to, size, from, from_pitch, rows, columns)                        \
  UNROLLED(i, 64 * size / 8 / GROUP_SIZE) {                                         \
    const int row = (i * GROUP_SIZE + (uint)get_local_id(0)) / (size / 8);          \
    const int column = (i * GROUP_SIZE + (uint)get_local_id(0)) % (size / 8) * 8;   \
    const bool inside = row < rows && column < columns;                             \
    copy_async(to + row * (size * 2 + 16) + column * 2,                             \
               from + (inside ? row * from_pitch + column : 0), inside, false);     \
  }                                                                                 \
  COMMIT_COPIES()

// Four neighbouring lanes share a query.
INLINE float from_lane_xor(float value, int mask) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(mask));
  return value;
}

KERNEL {
  UNPACK_ARGUMENTS
  __local uint4 memory[TILE_N * (KEY_PITCH + VALUE_PITCH) / 16];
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

  // The queries pass through the keys' memory on their way to registers.
  uint query_fragments[KEY_SIZE / 16][4];
  COPY_ROWS(key_tile, KEY_SIZE, own_queries, queries_pitch, m - first_query, key_size);
  AWAIT_COPIES(0);
  LOCAL_BARRIER();
  UNROLLED(d, KEY_SIZE / 16) {
    load_matrices(query_fragments[d],
                  key_tile + (16 * warp + lane % 16) * KEY_PITCH + (2 * d + lane / 16) * 16);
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
  ROLLED for (int first_key = 0; first_key < end; first_key += TILE_N) {
    LOCAL_BARRIER();
    COPY_ROWS(key_tile, KEY_SIZE, own_keys + first_key * keys_pitch, keys_pitch, n - first_key,
              key_size);
    COPY_ROWS(value_tile, VALUE_SIZE, own_values + first_key * values_pitch, values_pitch,
              n - first_key, value_size);
    AWAIT_COPIES(1);
    LOCAL_BARRIER();

    float scores[TILE_N / 8][4] = {{0}};
    UNROLLED(d, KEY_SIZE / 16) {
      UNROLLED(j, TILE_N / 16) {
        uint key[4];
        load_matrices(key, key_tile + (16 * j + lane / 16 * 8 + lane % 8) * KEY_PITCH +
                               (2 * d + lane / 8 % 2) * 16);
        multiply_fragments(scores[2 * j], query_fragments[d], key);
        multiply_fragments(scores[2 * j + 1], query_fragments[d], key + 2);
      }
    }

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

  UNROLLED(row, 2) {
    total[row] += from_lane_xor(total[row], 1);
    total[row] += from_lane_xor(total[row], 2);
    UNROLLED(j, VALUE_SIZE / 8) {
      const int column = 8 * j + lane % 4 * 2;
      const float pair[2] = {weighted_mean(gathered[j][2 * row], total[row]),
                             weighted_mean(gathered[j][2 * row + 1], total[row])};
      if (own_query + 8 * row < m && column < value_size)
        tail(pair, batch, own_query + 8 * row, column, ARGUMENTS);
    }
  }
}
