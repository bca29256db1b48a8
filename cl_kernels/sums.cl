// Sums of floats that do not drift. With LONG_SUMS, what rounding drops from one addition is
// carried into the next, as in Kahan's summation. Without it they are plain, and cost nothing more.

#if LONG_SUMS
// T is float or a vector of them, and `lost` starts as 0. An infinite sum must not make it NaN.
#define ACCUMULATE(T, sum, lost, term)                             \
  do {                                                             \
    const T carried = (term) + lost;                               \
    const T grown = sum + carried;                                 \
    lost = grown - grown == 0.0f ? carried - (grown - sum) : (T)0; \
    sum = grown;                                                   \
  } while (0)

// A kernel whose registers are full adds up this many terms at a time, and then calls add_block.
#define BLOCK_TERMS 2048

// Declared volatile, which keeps it out of the registers.
typedef struct {
  float sum, lost;
} BlockSum;

// Scales the sum so far, adds a block's, and returns the new sum.
INLINE float add_block(volatile BlockSum* blocks, float scale, float block) {
  float sum = blocks->sum * scale;
  float lost = blocks->lost * scale;
  ACCUMULATE(float, sum, lost, block);
  blocks->sum = sum;
  blocks->lost = lost;
  return sum;
}

INLINE void clear_blocks(volatile BlockSum* blocks, int count) {
  ROLLED for (int i = 0; i < count; ++i) {
    blocks[i].sum = 0;
    blocks[i].lost = 0;
  }
}
#else
#define ACCUMULATE(T, sum, lost, term) sum += term
#endif
