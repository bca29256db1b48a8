// The steps of an LSTM, a GRU or a plain recurrent layer. See Recurrence for the tensors.
//
// A job is ROWS entries of the batch in one direction, and `teams` teams of MEMBERS work-groups
// take the jobs in turn. Each member follows the whole state of UNITS units, of which a work-item
// owns OWN, and stores the results of its SHARE of them. They share only the product of the state
// and its weights, as recurrence_product.cl describes.
//
// The cell has GATES gates. A GRU either RESETS_FIRST or after its product, and an LSTM may be
// COUPLED, or have peepholes if it PEEPS. ACTIVATE(f) sets y to the direction's f of x.

// The state of a step is written beside that of the last, which others may still be reading.
#if STATE_IS_LOCAL
#define STATE_BARRIER() LOCAL_BARRIER()
#else
#define STATE_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

INLINE float activate(char name, float x, int direction, PARAMETERS) {
  float y;
  if (name == 'f') ACTIVATE(f);
#if GATES > 1
  if (name == 'g') ACTIVATE(g);
#endif
#if GATES > 3
  if (name == 'h') ACTIVATE(h);
#endif
  return y;
}

// These are for the work-item's unit `i` in `row`.
#define APPLY(name, x) activate(name, x, job.direction, ARGUMENTS)
#define GATE(gate) (given[row][gate][i] + sums[row][gate][i])
#define PEEPING_GATE(gate, memory) (PEEPS ? GATE(gate) + own[gate][i] * (memory) : GATE(gate))
#define ENTRY min(job.first + row, batch - 1)
#define TIME (is_reversed && step < lengths[row] ? lengths[row] - 1 - step : step)
#define SHOW(value) \
  if (IS_UNIT(i)) states[(side * ROWS + row) * PITCH + OWN_UNIT(i)] = value
#define STORE(value, time)                                                          \
  if (IS_UNIT(i) && OWN_UNIT(i) / SHARE == job.member && job.first + row < batch) { \
    const float stored = value;                                                     \
    tail(&stored, time, job.first + row, job.direction, OWN_UNIT(i), ARGUMENTS);    \
  }
// It turns to the other side, for the next state.
#define MULTIPLY(first_gate, gate_count)                                                     \
  multiply_state(sums, first_gate, gate_count, states + side * (ROWS * PITCH), partial_sums, \
                 held, job, step, &patience, ARGUMENTS);                                     \
  side ^= 1

KERNEL {
  UNPACK_ARGUMENTS
#if MEMBERS > 1
  if (is_clearing) {
    clear_board(ARGUMENTS);
    return;
  }
#endif
#if STATE_IS_LOCAL
  __local float4 state_memory[2 * ROWS * PITCH / 4];
  STATE_SPACE float* const states = (STATE_SPACE float*)state_memory;
#else
  STATE_SPACE float* const states = TENSOR(spilled) + get_group_id(0) * (2 * ROWS * PITCH);
#endif
  __local float partial_sums[IN_TEAM ? PARTS * ROWS * GATES * SHARE : 1];
  const int tiles = (batch + ROWS - 1) / ROWS;
  int patience = PATIENCE;

  for (int i = get_local_id(0); i < 2 * ROWS * PITCH; i += GROUP_SIZE) states[i] = 0;
  const int team = get_group_id(0) / MEMBERS;
  ROLLED for (int number = team; number < directions * tiles; number += teams) {
    const Job job = {number / tiles, number % tiles * ROWS, get_group_id(0) % MEMBERS};
    const bool is_reversed = reverse || job.direction > 0;
    float held[HELD];
    hold_weights(held, job, ARGUMENTS);

    // A row past the batch has no steps, and reads what the last entry does.
    int lengths[ROWS];
    int longest = 0;
    UNROLLED(row, ROWS) {
      length_compute(0, &lengths[row], ENTRY, ARGUMENTS);
      lengths[row] = job.first + row < batch ? clamp(lengths[row], 0, steps) : 0;
      longest = max(longest, lengths[row]);
    }
    float own[3][OWN];
    float hidden[ROWS][OWN];
    float memory[ROWS][OWN];
    EACH_OWN(i) UNROLLED(which, 3) {
      own_compute(0, &own[which][i], job.direction, which, OWN_UNIT(i), ARGUMENTS);
    }
    STATE_BARRIER();
    int side = 0;
    UNROLLED(row, ROWS) EACH_OWN(i) {
      first_compute(0, &hidden[row][i], 0, ENTRY, job.direction, OWN_UNIT(i), ARGUMENTS);
      first_compute(0, &memory[row][i], STATES - 1, ENTRY, job.direction, OWN_UNIT(i), ARGUMENTS);
      SHOW(hidden[row][i]);
    }
    STATE_BARRIER();

    ROLLED for (int step = 0; step < longest; ++step) {
      // These are on their way during the product.
      float given[ROWS][GATES][OWN];
      UNROLLED(row, ROWS) UNROLLED(gate, GATES) EACH_OWN(i) {
        given_compute(0, &given[row][gate][i], TIME, ENTRY, job.direction,
                      gate * UNITS + OWN_UNIT(i), ARGUMENTS);
      }
      float sums[ROWS][GATES][OWN];
#if RESETS_FIRST
      MULTIPLY(0, 2);
      UNROLLED(row, ROWS) EACH_OWN(i) SHOW(APPLY('f', GATE(1)) * hidden[row][i]);
      STATE_BARRIER();
      MULTIPLY(2, 1);
#else
      MULTIPLY(0, GATES);
#endif
      UNROLLED(row, ROWS) EACH_OWN(i) {
        const bool goes_on = step < lengths[row];
#if GATES == 4
        const float before = memory[row][i];
        const float taken = APPLY('f', PEEPING_GATE(0, before));
        const float kept = COUPLED ? 1 - taken : APPLY('f', PEEPING_GATE(2, before));
        const float after = kept * before + taken * APPLY('g', GATE(3));
        const float next = APPLY('f', PEEPING_GATE(1, after)) * APPLY('h', after);
        memory[row][i] = goes_on ? after : before;
#elif GATES == 3
        const float kept = APPLY('f', GATE(0));
        if (!RESETS_FIRST) sums[row][2][i] = APPLY('f', GATE(1)) * (sums[row][2][i] + own[0][i]);
        const float fresh = APPLY('g', GATE(2));
        const float next = (1 - kept) * fresh + kept * hidden[row][i];
#else
        const float next = APPLY('f', GATE(0));
#endif
        hidden[row][i] = goes_on ? next : hidden[row][i];
        SHOW(hidden[row][i]);
        STORE(goes_on ? next : 0, TIME)
      }
      STATE_BARRIER();
    }

    UNROLLED(row, ROWS) EACH_OWN(i) {
      const float last_hidden = lengths[row] > 0 ? hidden[row][i] : 0;
      const float last_memory = lengths[row] > 0 ? memory[row][i] : 0;
      ROLLED for (int time = longest; time < steps + STATES; ++time) {
        STORE(time < steps ? 0 : time == steps ? last_hidden : last_memory, time)
      }
    }
  }
}
