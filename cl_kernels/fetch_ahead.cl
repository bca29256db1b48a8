// Has the caches get what a later load will need.

INLINE void fetch_ahead(__global const void* address) {
#if NVIDIA_SM
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}
