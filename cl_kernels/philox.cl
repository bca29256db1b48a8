// Random bits that follow from a key and a counter alone: the first two words of Philox4x32-10.

INLINE ulong random_bits(ulong key, ulong low, ulong high) {
  uint4 words = (uint4)((uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32));
  uint2 keys = (uint2)((uint)key, (uint)(key >> 32));
  UNROLLED(turn, 10) {
    words = (uint4)(mul_hi(0xcd9e8d57u, words.z) ^ words.y ^ keys.x, 0xcd9e8d57u * words.z,
                    mul_hi(0xd2511f53u, words.x) ^ words.w ^ keys.y, 0xd2511f53u * words.x);
    keys += (uint2)(0x9e3779b9u, 0xbb67ae85u);
  }
  return (ulong)words.y << 32 | words.x;
}
