// Hopper's tensor memory accelerator, which copies boxes of a matrix to local memory, and
// the barriers in local memory that it reports to. A barrier's phases are told apart by parity.

INLINE void start_barrier(uint barrier, uint arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

INLINE void arrive(uint barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// The phase then also waits for so many bytes of boxes.
INLINE void arrive_expecting(uint barrier, uint bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

INLINE void await_phase(uint barrier, uint parity) {
  asm volatile("{ .reg .pred over; again: "
               "mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; @!over bra again; }"
               ::"r"(barrier), "r"(parity)
               : "memory");
}

#define WARP_BARRIER() asm volatile("bar.warp.sync -1;" ::: "memory")

// Describes a matrix whose boxes have `box_rows` rows of 128 bytes, with chunks permuted as wgmma reads
// them, and zeros past its edges. A whole warp calls it. The map takes 128 bytes, as does `draft`.
//
// The host could make a map only through CUDA, whose context would cost a start 140 ms.
INLINE void write_map(__global uint* map, uint draft, __global const element* matrix, uint rows,
                      uint columns, uint pitch, uint box_rows) {
  const uint lane = get_local_id(0) % 32;
  *(__local uint*)(size_t)(draft + 4 * lane) = 0;
  WARP_BARRIER();
  if (lane == 0) {
    asm volatile(
        SM_90A("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;")
        SM_90A("tensormap.replace.tile.rank.shared::cta.b1024.b32 [%0], 1;")
        SM_90A("tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 0, %6;")
        SM_90A("tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 1, %5;")
        SM_90A("tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %3;")
        SM_90A("tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, %2;")
        SM_90A("tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], 0, %4;")
        SM_90A("tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [%0], 0, 1;")
        SM_90A("tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [%0], 1, 1;")
        SM_90A("tensormap.replace.tile.elemtype.shared::cta.b1024.b32 [%0], %7;")
        SM_90A("tensormap.replace.tile.interleave_layout.shared::cta.b1024.b32 [%0], 0;")
        SM_90A("tensormap.replace.tile.swizzle_mode.shared::cta.b1024.b32 [%0], 3;")
        SM_90A("tensormap.replace.tile.fill_mode.shared::cta.b1024.b32 [%0], 0;")
        ::"r"(draft), "l"(matrix), "r"(rows), "r"(columns), "l"((ulong)pitch * sizeof(element)),
        "r"(box_rows), "n"(TILE_K), "n"(ELEMENT_IS_HALF ? 6 : 7)
        : "memory");
  }
  WARP_BARRIER();
  asm volatile(
      SM_90A("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
             " [%0], [%1], 128;")
      SM_90A("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;")
      SM_90A("cp.async.bulk.commit_group;")
      SM_90A("cp.async.bulk.wait_group.read 0;")
      ::"l"(map), "r"(draft)
      : "memory");
  WARP_BARRIER();
}

INLINE void copy_box(uint to, __global const uint* map, int row, int column, uint barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %2}], [%4];" ::"r"(to), "l"(map), "r"(row), "r"(column), "r"(barrier)
      : "memory");
}
