// The online softmax that the attention kernels use. Each query keeps the highest score so far
// and the sum of its weights, and rescales what it has gathered when a higher score comes.

// The score of a query and a key from their dot product. A key past the end gets no weight.
INLINE float score_of(float product, int batch, int query, int key, PARAMETERS) {
  source_value score;
  source_compute(&product, &score, batch, min(query, m - 1), min(key, n - 1), ARGUMENTS);
  return key < n ? score : -INFINITY;
}

// How many keys the queries before `end_query` can see. If CAUSAL, a key is hidden when it is more
// than `reach` past its query.
INLINE int keys_seen(int batch, int end_query, PARAMETERS) {
#if CAUSAL
  reach_value reach;
  reach_compute(0, &reach, batch, ARGUMENTS);
  return clamp((long)end_query + reach, 0L, (long)n);
#else
  return n;
#endif
}

// exp(score - highest), but 0 while every score is minus infinity. A NaN score stays NaN.
INLINE float weight_of(float score, float highest) {
  const float gap = score - (highest == -INFINITY ? 0.0f : highest);
  return ELEMENT_IS_HALF ? native_exp(gap) : exp(gap);
}

#if LONG_SUMS
// After each block of keys, a query moves its sums to BlockSums, with their own highest score.
INLINE bool ends_block(int next_key, int end) {
  return next_key % BLOCK_TERMS == 0 || next_key >= end;
}

// Gives what to go on from: 0, or the whole sum after the last block.
INLINE float set_aside(volatile BlockSum* blocks, float rescale, float block, bool is_last) {
  const float sum = add_block(blocks, rescale, block);
  return is_last ? sum : 0.0f;
}
#endif

// A row without any weight is NaN, as its softmax would be, unless HIDDEN_ROWS_ARE_ZERO.
// NAN_ROWS_ARE_ZERO also covers the rows that have a NaN score.
INLINE float weighted_mean(float gathered, float total) {
  if (HIDDEN_ROWS_ARE_ZERO && total == 0.0f) return 0.0f;
  return NAN_ROWS_ARE_ZERO && !(total > 0.0f) ? 0.0f : gathered * (1.0f / total);
}
