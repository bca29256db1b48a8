// The product of a recurrent state [ROWS, PITCH] with its weights, for recurrence.cl. Each sum is
// one of PARTS partial sums, of SPAN terms each.
//
// A work-group that is not IN_TEAM reads all weights in each step. A member of a team finds the
// sums of its SHARE of the units, with a work-item for each unit and part, whose weights stay in
// its registers if it HOLDS them. It posts the sums on a board, where the others look for them.
//
// No work-group depends on another. One that has looked PATIENCE times computes what is missing
// itself, in the same order and so with the same bits. Each word of the board is written with one
// value only, and is either that or blank, so there is nothing to fence.

typedef struct {
  int direction;
  int first;  // Of its entries.
  int member;
} Job;

#if OWN <= 4
#define EACH_OWN(i) UNROLLED(i, OWN)
#else
#define EACH_OWN(i) for (int i = 0; i < OWN; ++i)
#endif
// A work-item without a unit repeats the work for the last.
#if UNITS % GROUP_SIZE == 0
#define IS_UNIT(i) true
#define OWN_UNIT(i) ((i) * GROUP_SIZE + (int)get_local_id(0))
#else
#define IS_UNIT(i) ((i) * GROUP_SIZE + (int)get_local_id(0) < UNITS)
#define OWN_UNIT(i) min((i) * GROUP_SIZE + (int)get_local_id(0), UNITS - 1)
#endif
#define EACH_GATE(gate) \
  _Pragma("unroll") for (int gate = first_gate; gate < first_gate + gate_count; ++gate)
#define EACH_SUM(row, gate, i) UNROLLED(row, ROWS) EACH_GATE(gate) EACH_OWN(i)
#define HELD (HOLDS ? SPAN * GATES : 1)
// Where two pieces of code must agree, the compiler does not get to choose.
#if MEMBERS > 1
#define MULTIPLY_ADD(a, b, sum) fma(a, b, sum)
#else
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

// With strides that are constants, the addresses take no registers from the weights.
INLINE float weight_at(int term, int gate, int unit, Job job, PARAMETERS) {
  return load_one(TENSOR(weights) + job.direction * DIRECTION_STRIDE + unit +
                  (long)term * TERM_STRIDE + gate * UNITS);
}

INLINE void multiply_alone(float sums[ROWS][GATES][OWN], int first_gate, int gate_count,
                           STATE_SPACE const float* state, Job job, PARAMETERS) {
  EACH_SUM(row, gate, i) sums[row][gate][i] = 0;
  ROLLED for (int part = 0; part < PARTS; ++part) {
    float partial[ROWS][GATES][OWN];
    EACH_SUM(row, gate, i) partial[row][gate][i] = 0;
    const int end = min(UNITS, (part + 1) * SPAN);
#if IN_TEAM || OWN > 4
    ROLLED
#else
    _Pragma("unroll 8")
#endif
    for (int term = part * SPAN; term < end; ++term) {
      EACH_SUM(row, gate, i) {
        partial[row][gate][i] = MULTIPLY_ADD(weight_at(term, gate, OWN_UNIT(i), job, ARGUMENTS),
                                             state[row * PITCH + term], partial[row][gate][i]);
      }
    }
    EACH_SUM(row, gate, i) sums[row][gate][i] += partial[row][gate][i];
  }
}

// For the work-item's own part and unit. It is zero past the ends.
INLINE float shared_weight(int step, int gate, Job job, PARAMETERS) {
  const int term = (int)get_local_id(0) / SHARE * SPAN + step;
  const int unit = job.member * SHARE + (int)get_local_id(0) % SHARE;
#if PARTS * SHARE < GROUP_SIZE || PITCH > UNITS || MEMBERS * SHARE > UNITS
  if (term >= UNITS || unit >= UNITS) return 0;
#endif
  return weight_at(term, gate, unit, job, ARGUMENTS);
}

INLINE void hold_weights(float* held, Job job, PARAMETERS) {
#if HOLDS
  UNROLLED(step, SPAN) UNROLLED(gate, GATES) {
    held[step * GATES + gate] = shared_weight(step, gate, job, ARGUMENTS);
  }
#endif
}

#if IN_TEAM
INLINE void find_partial_sums(__local float* partial_sums, int first_gate, int gate_count,
                              __local const float* state, const float* held, Job job, PARAMETERS) {
  const int part = (int)get_local_id(0) / SHARE;
  if (part >= PARTS) return;
  float partial[ROWS][GATES];
  UNROLLED(row, ROWS) EACH_GATE(gate) partial[row][gate] = 0;
#if HOLDS
  _Pragma("unroll")
#else
  _Pragma("unroll 2")
#endif
  for (int step = 0; step < SPAN; step += 4) UNROLLED(row, ROWS) {
    float terms[4];
    unpack_four(*(__local const float4*)(state + row * PITCH + part * SPAN + step), terms);
    UNROLLED(i, 4) EACH_GATE(gate) {
      const float weight = HOLDS ? held[HOLDS * ((step + i) * GATES + gate)]
                                 : shared_weight(step + i, gate, job, ARGUMENTS);
      partial[row][gate] = MULTIPLY_ADD(weight, terms[i], partial[row][gate]);
    }
  }
  UNROLLED(row, ROWS) EACH_GATE(gate) {
    partial_sums[((part * ROWS + row) * GATES + gate) * SHARE + (int)get_local_id(0) % SHARE] =
        partial[row][gate];
  }
}

INLINE float add_parts(__local const float* partial_sums, int row, int gate, int place) {
  float sum = 0;
  UNROLLED(part, PARTS) sum += partial_sums[((part * ROWS + row) * GATES + gate) * SHARE + place];
  return sum;
}
#endif

#if MEMBERS > 1
// A NaN, which a sum is kept from being.
#define BLANK 0xffffffffu

INLINE void clear_board(PARAMETERS) {
  const uint count = steps * batch * directions * GATES * UNITS;
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) TENSOR(board)[i] = BLANK;
}

// A row past the batch has the place of the last entry, and must not be posted.
INLINE volatile __global uint* board_place(int step, int row, int gate, int unit, Job job,
                                           PARAMETERS) {
  const int entry = step * batch + min(job.first + row, batch - 1);
  return TENSOR(board) + (entry * directions + job.direction) * (GATES * UNITS) + unit +
         gate * UNITS;
}

// On NVIDIA's GPUs a volatile access is atomic, and passes the compute unit's own cache.
INLINE void post(volatile __global uint* place, float sum) {
#if NVIDIA_SM
  *place = min(as_uint(sum), BLANK - 1);
#else
  atomic_xchg(place, min(as_uint(sum), BLANK - 1));
#endif
}

INLINE uint look_at(volatile __global uint* place) {
#if NVIDIA_SM
  return *place;
#else
  return atomic_or(place, 0u);
#endif
}

// Returns whether all sums of the work-item were there.
INLINE bool read_board(float sums[ROWS][GATES][OWN], int first_gate, int gate_count, Job job,
                       int step, PARAMETERS) {
  uint highest = 0;
  EACH_SUM(row, gate, i) {
    const uint bits = look_at(board_place(step, row, gate, OWN_UNIT(i), job, ARGUMENTS));
    sums[row][gate][i] = as_float(bits);
    highest = max(highest, bits);
  }
  return highest != BLANK;
}
#endif

// Sets the sums of so many gates. `patience` is how often the work-item will look again.
INLINE void multiply_state(float sums[ROWS][GATES][OWN], int first_gate, int gate_count,
                           STATE_SPACE const float* state, __local float* partial_sums,
                           const float* held, Job job, int step, int* patience, PARAMETERS) {
#if !IN_TEAM
  multiply_alone(sums, first_gate, gate_count, state, job, ARGUMENTS);
#else
  find_partial_sums(partial_sums, first_gate, gate_count, state, held, job, ARGUMENTS);
  LOCAL_BARRIER();
#if MEMBERS == 1
  EACH_SUM(row, gate, i) sums[row][gate][i] = add_parts(partial_sums, row, gate, OWN_UNIT(i));
#else
  UNROLLED(turn, (ROWS * gate_count * SHARE + GROUP_SIZE - 1) / GROUP_SIZE) {
    const int sum = turn * GROUP_SIZE + get_local_id(0);
    const int row = sum / SHARE / gate_count;
    const int gate = first_gate + sum / SHARE % gate_count;
    const int unit = job.member * SHARE + sum % SHARE;
    if (row >= ROWS || job.first + row >= batch || unit >= UNITS) continue;
    volatile __global uint* place = board_place(step, row, gate, unit, job, ARGUMENTS);
    post(place, add_parts(partial_sums, row, gate, sum % SHARE));
#if NVIDIA_SM
    // Or the first look at a later step's place would wait for the device's memory.
    asm volatile("prefetch.global.L2 [%0];" ::"l"(
        board_place(min(step + 2, steps - 1), row, gate, unit, job, ARGUMENTS)));
#endif
  }
  LOCAL_BARRIER();
  bool is_complete = false;
  ROLLED for (int look = 0; look <= *patience && !is_complete; ++look) {
    is_complete = read_board(sums, first_gate, gate_count, job, step, ARGUMENTS);
  }
  // The others may not be running at all, so there is no more waiting until they are seen again.
  *patience = is_complete ? PATIENCE : 0;
  if (is_complete) return;
  multiply_alone(sums, first_gate, gate_count, state, job, ARGUMENTS);
  EACH_SUM(row, gate, i) {
    if (job.first + row < batch)
      post(board_place(step, row, gate, OWN_UNIT(i), job, ARGUMENTS), sums[row][gate][i]);
  }
#endif
#endif
}
