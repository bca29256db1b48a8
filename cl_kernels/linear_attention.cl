// Attention whose past is a state [KEY_SIZE, columns]. See LinearAttention for the tensors.
//
// No column of the state depends on another, so a work-item keeps one through all steps. With
// CORRECTS it follows the delta rule.

// A longer column would not fit in registers.
#if KEY_SIZE <= 128 && !IS_CPU
#define EACH_ROW(i) UNROLLED(i, KEY_SIZE)
#else
#define EACH_ROW(i) for (int i = 0; i < KEY_SIZE; ++i)
#endif

KERNEL {
  UNPACK_ARGUMENTS
  int head = get_global_id(0);
  if (head >= items) return;
  const int column = TAKE_REMAINDER(head, columns);
  float state[KEY_SIZE];
  EACH_ROW(i) first_compute(0, &state[i], head, i, column, ARGUMENTS);

  ROLLED for (int step = 0; step < steps; ++step) {
    float value, key;
    value_compute(0, &value, head, step, column, ARGUMENTS);
    // Several sums, so that each need not wait for the one before.
    float recalled[4] = {0, 0, 0, 0};
    EACH_ROW(i) {
      float scale;
      scale_compute(0, &scale, head, step, i, ARGUMENTS);
      key_compute(0, &key, head, step, i, ARGUMENTS);
      state[i] *= scale;
      recalled[i % 4] += state[i] * key;
    }
#if CORRECTS
    float rate;
    rate_compute(0, &rate, head, step, ARGUMENTS);
    value = rate * (value - ((recalled[0] + recalled[1]) + (recalled[2] + recalled[3])));
#endif
    EACH_ROW(i) {
      key_compute(0, &key, head, step, i, ARGUMENTS);
      state[i] += key * value;
    }
    ROLLED for (int member = 0; member < group; ++member) {
      float sums[4] = {0, 0, 0, 0};
      EACH_ROW(i) {
        float query;
        query_compute(0, &query, head, step, member, i, ARGUMENTS);
        sums[i % 4] += state[i] * query;
      }
      const float sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      tail(&sum, head, step * group + member, column, ARGUMENTS);
    }
  }
  EACH_ROW(i) tail(&state[i], head, steps * group + i, column, ARGUMENTS);
}
