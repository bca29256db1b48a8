// Operators on weights that are stored as codes of a few bits, with a scale for each block. The
// codes stay on the device as the model has them.
#include "plugin/ops/compressed.hpp"

#include <algorithm>
#include <bit>

#include "plugin/ops/gather.hpp"
#include "plugin/ops/narrow_types.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

using Coding = CompressedMatMul::Coding;

// In row-major order, from where kernels can load whole words.
View as_rows(Lowering& op, size_t index, DataType type, Extent rows, Extent columns) {
  const View& given = op.input(index);
  expect(given.type == type && given.count() == rows * columns,
         "input {} is {} of shape {}, but needs {} rows of {} {}", index, type_name(given.type),
         shape_text(given.shape), rows, columns, type_name(type));
  if (is_row_major(given) && divides(compressed_run, given.offset))
    return op.builder.reshape(given, {rows, columns});
  return op.builder.reshape(op.builder.map(load(given), given.shape, all_axes(given.rank())),
                            {rows, columns});
}

struct Matrix {
  explicit Matrix(const Lowering& op)
      : k(op.node.get<int64_t>("K")),
        n(op.node.get<int64_t>("N")),
        block(op.node.get<int64_t>("block_size")),
        blocks(ceil_div(k, block)) {
    expect(op.input(0, 1).extent(-1) == k, "the input has the shape {}, but K is {}",
           shape_text(op.input(0).shape), k);
  }

  Extents product_shape(const View& left) const {
    Extents shape = left.shape;
    shape.back() = n;
    return shape;
  }

  int64_t k;
  int64_t n;
  int64_t block;
  int64_t blocks;
};

View multiply_codes(Lowering& op, const Matrix& matrix, int bits, Coding coding,
                    const std::optional<View>& levels) {
  const View& left = op.input(0);
  const int64_t least = code_row_bytes(matrix.k, matrix.block, bits);
  const int64_t bytes =
      op.input(1).count() == matrix.n * least ? least : matrix.blocks * matrix.block * bits / 8;
  std::vector<View> inputs{left, as_rows(op, 1, DataType::u8, matrix.n, bytes),
                           as_rows(op, 2, left.type, matrix.n, matrix.blocks)};
  if (levels) inputs.push_back(*levels);
  View output = op.builder.allocate(left.type, matrix.product_shape(left));
  op.builder.emit({.operation = CompressedMatMul{bits, matrix.block, coding},
                   .inputs = std::move(inputs),
                   .output = output});
  return output;
}

View multiply_integer_codes(Lowering& op, const Matrix& matrix) {
  const int bits = int(op.integer("bits", 4));
  if (!op.has_input(3)) return multiply_codes(op, matrix, bits, Coding::centred, {});
  if (op.input(3).type == DataType::u8) {
    return multiply_codes(
        op, matrix, bits, Coding::packed_zeros,
        as_rows(op, 3, DataType::u8, matrix.n, ceil_div(matrix.blocks * bits, 8)));
  }
  return multiply_codes(op, matrix, bits, Coding::real_zeros,
                        as_rows(op, 3, op.input(0).type, matrix.n, matrix.blocks));
}

void lower_matmul_n_bits(Lowering& op) {
  const Matrix matrix(op);
  // Empty weights stand for a projection that is left out.
  const Expr product = op.input(1).count() == 0 ? cast(0, op.input(0).type)
                                                : load(multiply_integer_codes(op, matrix));
  op.set_output(0, op.builder.map(op.has_input(5) ? product + op.load(5) : product,
                                  matrix.product_shape(op.input(0))));
}

// What bitsandbytes' codes stand for: its FP4, or nf4.
View bnb4_levels(Lowering& op) {
  std::vector<float> levels;
  for (const float sign : {1.0F, -1.0F}) {
    for (const float twelfths : {0.0F, 0.0625F, 8.0F, 12.0F, 4.0F, 6.0F, 2.0F, 3.0F})
      levels.push_back(sign * twelfths / 12);
  }
  if (op.flag("quant_type")) levels.assign(normal_floats.begin(), normal_floats.end());
  return op.builder.constant(Tensor::from_values(DataType::f32, {16}, levels));
}

void lower_matmul_bnb4(Lowering& op) {
  op.set_output(0, multiply_codes(op, Matrix(op), 4, Coding::listed, bnb4_levels(op)));
}

Expr code_at(const View& table, const Expr& row, const Expr& position, int bits) {
  return fetch_code(table, row * table.strides[0], position, bits);
}

// An index out of range is no error here: it gives zeros.
void lower_gather_block_quantized(Lowering& op) {
  const View& data = op.input(0, 2);
  const View& indices = op.input(1);
  const int bits = int(op.integer("bits", 4));
  const int64_t block = op.integer("block_size", 128);
  expect(resolve_axis(op.integer("quantize_axis", 1), data.rank()) == data.rank() - 1,
         "its blocks must lie along the last axis");
  const Extent width = data.extent(-1) * (8 / bits);
  const Extent blocks = ceil_div(width, block);
  const Extent inner = element_count(std::span(data.shape).subspan(1, data.rank() - 2));
  const Extent rows = data.shape[0] * inner;

  const Extents flat{indices.count(), inner, width};
  const Expr given = load(op.builder.reshape(indices, {flat[0], 1, 1}));
  const Expr exists = (given >= -data.shape[0]) & (given < data.shape[0]);
  const Expr index = select(exists, select(given < 0, given + data.shape[0], given), 0);
  const Expr row = cast(index, DataType::i32) * inner + coordinate(flat, 1);
  const Expr position = coordinate(flat, 2);
  const Expr code =
      code_at(as_rows(op, 0, DataType::u8, rows, data.extent(-1)), row, position, bits);
  const Expr zero = op.has_input(3)
                        ? code_at(as_rows(op, 3, DataType::u8, rows, ceil_div(blocks * bits, 8)),
                                  row, position / block, bits)
                        : Expr(1 << (bits - 1));
  const View scales = as_rows(op, 2, op.input(2).type, rows, blocks);
  const Expr value =
      cast(code - zero, DataType::f32) * fetch(scales, row * blocks + position / block);

  Extents shape = indices.shape;
  shape.insert(shape.end(), data.shape.begin() + 1, data.shape.end() - 1);
  shape.push_back(width);
  op.set_output(
      0, op.builder.reshape(op.builder.map(select(exists, value, 0), flat, all_axes(3)), shape));
}

// Gathers rows of what MatMulNBits or MatMulBnb4 would multiply by. Blocks may have any size, and
// one row of scales or zero points may serve all.
void lower_gather_codes(Lowering& op) {
  const int bits = int(op.integer("bits", 4));
  const int64_t n = op.node.get<int64_t>("N");
  Extents shape = op.input(0).shape;
  shape.push_back(1);
  const Expr row = checked_index(op, op.builder.reshape(op.input(0), shape), n);
  shape.back() = op.node.get<int64_t>("K");
  const Expr position = coordinate(shape, int(shape.size()) - 1);
  const Expr block = position / op.node.get<int64_t>("block_size");
  const auto for_each_row = [&](size_t index) {
    return broadcast(op.input(index), {n, op.input(index).extent(1)});
  };
  const auto number_at = [&](const View& numbers) {
    return fetch(numbers, row * numbers.strides[0] + block * numbers.strides[1]);
  };

  Expr level;
  if (op.node.has("quant_type")) {
    level =
        fetch(bnb4_levels(op), code_at(op.input(1), row, apply(Op::bit_xor, {position, 1}), bits));
  } else {
    const Expr zero = !op.has_input(3) ? Expr(1 << (bits - 1))
                      : op.input(3).type == DataType::u8
                          ? code_at(for_each_row(3), row, block, bits)
                          : number_at(for_each_row(3));
    level = cast(code_at(op.input(1), row, position, bits), DataType::f32) -
            (is_float(zero->type) ? zero : cast(zero, DataType::f32));
  }
  op.set_output(
      0, op.builder.map(level * number_at(for_each_row(2)), shape, all_axes(int(shape.size()))));
}

// Packs the last axis of i8 or u8 into rows of so many bytes. Signed codes move up by half of their
// range. With `high_first`, the first code of a byte is in its high bits.
View pack_codes(Builder& builder, const View& codes, int bits, Extent bytes, bool high_first) {
  expect(codes.type == DataType::i8 || codes.type == DataType::u8, "codes cannot have the type {}",
         type_name(codes.type));
  Extents shape = codes.shape;
  shape.back() = bytes;
  Extents strides = codes.strides;
  strides.back() = 0;
  const Expr row_start = linear_index(shape, strides);
  const Expr byte = packed_byte(shape, bits, [&](const Expr& place) {
    const Expr position = high_first ? apply(Op::bit_xor, {place, 8 / bits - 1}) : place;
    const Expr code = cast(fetch(codes, row_start + position * codes.stride(-1)), DataType::i32);
    const int shift = codes.type == DataType::i8 ? 1 << (bits - 1) : 0;
    return select(position < codes.extent(-1), code + shift, 0);
  });
  return builder.map(cast(byte, DataType::u8), shape, all_axes(codes.rank()));
}

void lower_pack_codes(Lowering& op) {
  const View& codes = op.input(0, 1);
  const int bits = int(op.integer("bits", 4));
  const Extent bytes = op.node.has("bytes") ? Extent(op.node.get<int64_t>("bytes"))
                                            : ceil_div(codes.extent(-1), 8 / bits);
  op.set_output(0, pack_codes(op.builder, codes, bits, bytes, op.flag("high_first")));
}

std::string check_codes(const Node& node, int64_t usual_block = 0) {
  const auto bits = node.get<int64_t>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) return sprint("bits={} is not supported", bits);
  const auto block = node.get<int64_t>("block_size", usual_block);
  const bool suits = block >= smallest_code_block && block <= largest_code_block &&
                     std::has_single_bit(uint64_t(block));
  return suits ? "" : sprint("block_size={} is not supported", block);
}

std::string check_matrix(const Node& node) {
  for (const char* name : {"K", "N"}) {
    const int64_t extent = node.get<int64_t>(name);
    if (extent < 1 || extent > INT32_MAX) return sprint("{}={} is not supported", name, extent);
  }
  return check_codes(node);
}

std::string check_matmul_n_bits(const Node& node, const Graph& /*graph*/) {
  if (node.input(4) != no_value) return "g_idx is not supported";
  if (node.get<int64_t>("weight_prepacked", 0) != 0) return "prepacked weights are not supported";
  return check_matrix(node);
}

std::string check_matmul_bnb4(const Node& node, const Graph& /*graph*/) {
  if (std::string reason = check_matrix(node); !reason.empty()) return reason;
  if (node.get<int64_t>("transB", 1) == 0) return "transB=0 is not supported";
  if (const int64_t type = node.get<int64_t>("quant_type"); type != 0 && type != 1)
    return sprint("quant_type={} is not supported", type);
  return node.get<int64_t>("K") % node.get<int64_t>("block_size") == 0
             ? ""
             : "blocks that reach from one row into the next are not supported";
}

std::string check_gather_block_quantized(const Node& node, const Graph& graph) {
  const auto axis = node.get<int64_t>("quantize_axis", 1);
  const auto& shape = node.input(0) == no_value ? std::nullopt : graph.values[node.input(0)].shape;
  if (node.get<int64_t>("gather_axis", 0) != 0 ||
      (axis != -1 && shape && axis != std::ssize(*shape) - 1))
    return "only rows whose blocks lie along the last axis can be gathered";
  if (node.input(0) != no_value && has_four_bits(graph.values[node.input(0)].type) &&
      node.get<int64_t>("bits", 4) != 4)
    return "data of four bits needs bits=4";
  return check_codes(node, 128);
}

}  // namespace

int64_t code_row_bytes(int64_t k, int64_t block, int bits) {
  constexpr int64_t widest_load = 16;
  const int64_t least = round_up(ceil_div(k * bits, 8), widest_load);
  return block < smallest_code_block ? least
                                     : std::min(least, ceil_div(round_up(k, block) * bits, 8));
}

void add_compressed_operators(OperatorTable& table) {
  // The accuracy level is only a permission to round the input.
  table["com.microsoft.MatMulNBits"] = {
      .lower = lower_matmul_n_bits,
      .attributes = "K N accuracy_level bits block_size weight_prepacked",
      .floats_only = true,
      .check = check_matmul_n_bits,
      .limits = "No g_idx, and no prepacked weights"};
  table["com.microsoft.MatMulBnb4"] = {
      .lower = lower_matmul_bnb4,
      .attributes = "K N block_size quant_type training_mode transB",
      .floats_only = true,
      .check = check_matmul_bnb4,
      .limits = "transB=1, and K is a multiple of block_size"};
  table["com.microsoft.GatherBlockQuantized"] = {
      .lower = lower_gather_block_quantized,
      .attributes = "bits block_size gather_axis quantize_axis",
      .check = check_gather_block_quantized,
      .limits = "Gathers along the first axis, with blocks along the last"};
  table["embercl.GatherCodes"] = {.lower = lower_gather_codes, .folds = true};
  table["embercl.PackCodes"] = {.lower = lower_pack_codes, .folds = true};
}

}  // namespace embercl
