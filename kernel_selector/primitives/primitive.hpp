// The few general computations that every operator is lowered to.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernel_selector/primitives/expr.hpp"

namespace embercl {

// One axis of a sliding window. Output position o reads the input at o * stride - pad_begin +
// tap * dilation, after `spread` - 1 zeros are put between the input's elements.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Extent pad_begin = 0;
  Extent pad_end = 0;
  int64_t spread = 1;
};

// Depth, height, width.
using Window = std::array<WindowAxis, 3>;

// The tail alone.
struct Map {};

// inputs: [batch..., rows..., k] and [batch..., k, n]. output: [batch..., rows..., n].
struct MatMul {
  int batch_rank = 0;
};

// A product with weights that stay compressed: each is a code of a few bits, which the multiply
// widens as it loads.
// inputs: [rows..., k], the bytes of the codes [n, bytes], the scales [n, blocks], and what
// `coding` names. All but the first have contiguous rows. output: [rows..., n].
struct CompressedMatMul {
  // What a code stands for, before its block's scale.
  enum class Coding {
    centred,       // Itself, less half of the codes' range.
    packed_zeros,  // Itself, less its block's zero point, which is packed as the codes are.
    real_zeros,    // The same with floats [n, blocks].
    listed,        // Its entry in a list of f32. The first code of a byte is in the high bits.
  };
  int bits = 4;        // 2, 4 or 8.
  int64_t block = 32;  // A power of two, of at least `compressed_run`.
  Coding coding = Coding::centred;
};

// So many codes are widened at once, and k is a multiple of it.
inline constexpr int64_t compressed_run = 8;

// inputs: [groups, images, depth, height, width, channels] and [groups, taps * channels, n].
// output: [groups, images, depth, height, width, n].
struct Convolution {
  Window window;
  bool is_narrow = false;  // As operand_layout.hpp says, which has other rules for its operands.
};

// An exact product of bytes, in i32.
// inputs: u8 or i8 [groups, rows..., k], and i8 [groups, n, k]. output: [groups, rows..., n].
// With a window the first is as for Convolution, and a third is the byte that padding holds.
struct ByteProduct {
  std::optional<Window> window;
};

// The rows of both its operands are contiguous, and start and end at multiples of this.
inline constexpr int64_t byte_run = 16;

// inputs: [images, 1, height, width, channels] and [taps, channels]. output: like the first.
struct Depthwise {
  Window window;
};

// input and output: [images, depth, height, width, channels].
struct Pool {
  enum class Kind { max, sum, average, average_with_padding };
  Kind kind = Kind::max;
  Window window;
};

// source: [kept..., reduced...]. output: [kept...]. The `arg_` kinds give an i64.
struct Reduce {
  enum class Kind { sum, product, max, min, arg_max, arg_min, arg_max_last, arg_min_last };
  Kind kind = Kind::sum;
  Extents reduced;
};

constexpr bool finds_last_index(Reduce::Kind kind) {
  return kind == Reduce::Kind::arg_max_last || kind == Reduce::Kind::arg_min_last;
}

constexpr bool finds_index(Reduce::Kind kind) {
  return kind == Reduce::Kind::arg_max || kind == Reduce::Kind::arg_min || finds_last_index(kind);
}

// What a reduction of no elements gives.
Scalar neutral_value(Reduce::Kind kind, DataType type);

// source and output: [rows..., columns...]. Scales each row by statistics of that row.
struct Normalize {
  enum class Kind { softmax, log_softmax, standardize, root_mean_square };
  Kind kind = Kind::softmax;
  int column_rank = 1;
  float epsilon = 0;
  bool hidden_rows_are_zero = false;  // For a softmax: a row of only minus infinity is not NaN.
};

// source: [images..., pixels..., channels...]. output: f32 [2, images, channels]. Gives each
// channel the mean of its group over an image, and then one over that group's deviation.
struct Moments {
  Extents images;
  Extents pixels;
  Extents channels;
  Extent group;  // How many neighbouring channels are one.
  float epsilon = 0;
};

// inputs: queries [batch..., m, d], keys [batch..., n, d] and values [batch..., n, e].
// source: the score over [batch..., m, n], with each dot product as its result.
// output: [batch..., m, e].
struct Attention {
  bool nan_rows_are_zero = false;
  bool hidden_rows_are_zero = false;  // As for Normalize.
};

// Puts new rows into a cache, whose earlier rows another primitive has written.
// input: for each of [entries...], the i32 row at which the new ones start. They must fit, unless
// it is negative, which leaves the entry as it is. source: the new rows, in row-major order over
// `added`. output: [entries..., rows, size], contiguous in an entry. The rows after the new ones
// become zeros.
struct Append {
  Extents added;
};

// source and output: [rows..., columns]. The running sum or product of each row.
struct Scan {
  Reduce::Kind kind = Reduce::Kind::sum;
  bool exclusive = false;  // An element does not count towards its own total.
  bool reverse = false;
};

// source: [rows..., columns]. output: [rows..., kept]. Gives, as an i32, the column of each of the
// first elements in sorted order. Equal elements keep their order, and NaN is the greatest.
struct Sort {
  Extent columns = 0;
  bool descending = false;
};

// source: [slices, width]. output: [slices]. As an ascending Sort, of slices that are ordered by
// their first elements that differ.
struct SortSlices {
  Extent width = 0;
};

// source: booleans [n], not empty. output: [n + 1]. Gives, as i32s, the positions of the true ones
// in order, then those of the others, and last how many are true.
struct Compact {};

// Goes through the candidates of each class in order, and keeps those whose intersection over union
// with each kept one is at most a threshold.
// inputs, all row-major: the boxes [batches, n, 4], the i32 box at each place [batches, classes,
// n], the i32 most that a class keeps, and the threshold's bits as a u32. source: whether a place
// has a candidate. Those that do come first. output: [batches, classes, n]. Gives an i32 1 for each
// kept place, and else 0.
struct Suppress {
  bool is_centred = false;  // A box is its centre and its extents, and not two opposite corners.
};

// source and output: [slots..., elements...]. inputs, all row-major: the i32 slot of each update
// [n], the updates [n, elements...] and, with `combine`, the Sort of the slots [n]. Each slot takes
// its updates in their order, and a slot that does not exist takes none.
struct Scatter {
  int slot_rank = 0;
  std::optional<Op> combine;  // Without it, an update replaces the slot.
};

// The steps of a recurrent layer, whose inputs have been multiplied by their weights.
// inputs: those products with their biases [steps, batch, directions, gates * units], the state's
// weights [units, directions, gates * units] with a contiguous last axis, the i32 lengths [batch],
// the first states [states, batch, directions, units], and the cell's own parameters
// [directions, 3, units]: an LSTM's peepholes, or first the bias of `gru_linear`'s last product.
// output: [steps + states, batch, directions, units], which ends in the last states. It has zeros
// from an entry's length on, and for the last states of an entry of no steps.
struct Recurrence {
  // The gates are in ONNX's order. `gru_linear` resets after its product, and `lstm_coupled`
  // forgets as much as it takes in.
  enum class Cell { plain, gru, gru_linear, lstm, lstm_coupled };
  Cell cell = Cell::plain;
  bool reverse = false;  // Of the first direction. A second always is.
  bool has_peepholes = false;
  // ONNX's f, g and h as far as the cell has them, of an f32 `result`. For all directions, or for
  // each.
  std::vector<std::vector<Expr>> activations;

  bool is_lstm() const { return cell == Cell::lstm || cell == Cell::lstm_coupled; }
  int gates() const { return cell == Cell::plain ? 1 : is_lstm() ? 4 : 3; }
  int states() const { return is_lstm() ? 2 : 1; }
};

// Each step scales the rows of a state [d, e], adds the outer product of a key and a value, and
// multiplies queries by the result.
// inputs: queries [batch, heads, steps, group, d], keys [batch, heads, steps, d], values
// [batch, heads, steps, e], the first state [batch, heads, d, e], the scales in the keys' shape,
// and the rates [batch, heads, steps]. output: [batch, heads, steps * group + d, e], which ends in
// the last state.
struct LinearAttention {
  // The value is first reduced by what the state gives for the key, and multiplied by its rate.
  bool corrects = false;
};

// The discrete Fourier transform of each row, without a factor. Its time grows with the largest
// prime factor of the length.
// input: the cosine and sine of 2 pi i / length, row-major f32 [length, 2].
// source: [rows..., length, 2]. output: [rows..., kept, parts], where one part is the real one.
struct Fourier {
  bool inverse = false;
};

// Pools bilinear samples over each bin of each box. A sample more than a pixel outside is zero.
// inputs: [images, height, width, channels], the i32 image of each box [boxes], and their f32
// corners and then extents in pixels, row-major [boxes, 2, 2] with x before y.
// output: [boxes, rows, columns, channels].
struct BoxPool {
  // The last takes the largest of the samples' weighted pixels.
  enum class Kind { average, max_of_terms };
  Kind kind = Kind::average;
  int64_t samples = 0;  // Along each axis of a bin. 0 is one for each pixel, rounded up.
};

using Operation =
    std::variant<Map, MatMul, CompressedMatMul, Convolution, ByteProduct, Depthwise, Pool, Reduce,
                 Normalize, Moments, Attention, Append, Scan, Sort, SortSlices, Compact, Suppress,
                 Scatter, Recurrence, LinearAttention, Fourier, BoxPool>;

// What a store checks, where halves stand in for the model's floats.
enum class HalfWatch { none, overflow, overflow_and_underflow };

struct Primitive {
  Operation operation;
  std::vector<View> inputs;
  Expr source;  // Computed as the kernel reads. Null where the operation has none.
  Expr tail;    // What is stored. The views that it loads have the output's shape.
  View output;
  std::vector<std::string> nodes;  // Where it came from, for messages and profiles.
  int32_t origin = -1;             // Numbers the node whose operation it is.
  bool in_halves = false;          // A multiply of floats that takes its inputs as halves.
  bool in_tf32 = false;            // One that may round them to TF32.
  HalfWatch watch = HalfWatch::none;
  int32_t watch_index = 0;  // Numbers its report.
  Extent is_active = 1;     // 0 for the shapes at which other primitives do its work.
  // What each work-group computes in place of reading the first input. For a multiply of one row it
  // is a Map or a Normalize of shape [k], and for an Attention a Map in the queries' order. For a
  // pointwise Convolution it is a Map of that input's shape, whose result is each element as read.
  std::shared_ptr<const Primitive> prologue;
  // It shares the launch of the one before it. Maps may, and the Appends of keys and of values with
  // the Attention of one query that reads them.
  bool joins_previous = false;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&operation);
  }
  // Whether its prologue is applied to the first input as that is read, or stands in for it.
  bool maps_input() const { return prologue && as<Convolution>() != nullptr; }
  bool replaces_input() const { return prologue && !maps_input(); }
  // Of operands that all have one type.
  bool is_multiply() const {
    return as<MatMul>() != nullptr || as<Convolution>() != nullptr || as<Depthwise>() != nullptr ||
           as<Attention>() != nullptr;
  }
};

// Every view of memory that the primitive reads. May hold repeats.
std::vector<View> views_read(const Primitive& primitive);
// The buffer of each of those, at much less cost.
std::vector<BufferId> buffers_read(const Primitive& primitive);

// Replaces every view that it reads or writes. It has no prologue yet.
void change_views(Primitive& primitive, const std::function<View(const View&)>& change);

}  // namespace embercl
