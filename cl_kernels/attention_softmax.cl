// The online softmax that both attention kernels use. Each query keeps the highest score so far
// and the sum of its weights, and rescales what it has gathered when a higher score comes.

// The score of a query and a key from their dot product. A key past the end gets no weight.
INLINE float score_of(float product, int batch, int query, int key, PARAMETERS) {
  source_value score;
  source_compute(&product, &score, batch, min(query, m - 1), min(key, n - 1), ARGUMENTS);
  return key < n ? score : -INFINITY;
}

// exp(score - highest), but 0 while every score is minus infinity. A NaN score stays NaN.
INLINE float weight_of(float score, float highest) {
  const float gap = score - (highest == -INFINITY ? 0.0f : highest);
  return ELEMENT_IS_HALF ? native_exp(gap) : exp(gap);
}

// A row without any weight is NaN, as its softmax would be, unless NAN_ROWS_ARE_ZERO.
INLINE float weighted_mean(float gathered, float total) {
  return NAN_ROWS_ARE_ZERO && !(total > 0.0f) ? 0.0f : gathered * (1.0f / total);
}
