// How the kernels want their inputs. Bringing operands into these forms with cheap copies, which
// usually fuse away, keeps the number of heavy programs small.
#pragma once

#include <optional>

#include "kernel_selector/devices/target.hpp"
#include "kernel_selector/primitives/primitive.hpp"

namespace embercl {

// Both operands of a MatMul or Convolution have one type and a contiguous last axis, whose runs
// start at a multiple of these numbers of elements. The left one's last extent is such a multiple,
// padded with zeros. The right one's runs can be read up to the next multiple. The left one's rows
// are evenly spaced.
int64_t left_operand_multiple(DataType type);
int64_t right_operand_multiple(DataType type, const DeviceFacts& device);

// Whether groups of so many outputs and inputs are too narrow for tiles. The input of such a
// Convolution may lie in any way. Its weights' rows can be read in aligned runs of `narrow_run`.
bool is_narrow_convolution(int64_t groups, int64_t outputs, int64_t inputs, int64_t taps,
                           const DeviceFacts& device);
inline constexpr int narrow_run = 4;

// The distance between the rows of [batch..., rows..., k], if they are evenly spaced.
std::optional<Extent> row_pitch(const View& left, int batch_rank);

// Whether an Attention of these head sizes has a kernel on the device that beats its parts. Its
// three inputs are laid out like left operands.
bool has_attention_kernel(const DeviceFacts& device, DataType type, int64_t key_size,
                          int64_t value_size);

// Into how many parts the rows of a Reduce should be cut for the device to have enough to do. It
// divides the first reduced extent.
Extent reduction_parts(const Primitive& primitive, const DeviceFacts& device);

// 1 for the shapes at which a Normalize is slower than a Moments and a Map, and else 0.
Extent needs_moments(const Primitive& normalize, bool has_interleaved_rows,
                     const DeviceFacts& device);

// Whether a MatMul or a CompressedMatMul of one row can have a prologue.
bool takes_prologue(const Primitive& multiply, const DeviceFacts& device);

// Whether a Convolution can have one.
bool takes_map_before(const Primitive& convolution, const DeviceFacts& device);

// Whether an Attention of one query can have a prologue, and share its launch with two Appends.
bool takes_appends(const Primitive& attention, const DeviceFacts& device);

// Wider windows are left to Convolution. The inputs of a Depthwise have one type and are row-major.
inline constexpr int64_t max_depthwise_width = 32;

}  // namespace embercl
