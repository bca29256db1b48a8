// Codes are brought into MatMulNBits' layout once, by nodes that read only constants. Products and
// lookups of one matrix share the result, also from the branches of an If.
#include <algorithm>
#include <bit>
#include <map>

#include "plugin/compiler/coded_matrix.hpp"
#include "plugin/compiler/graph_passes.hpp"
#include "plugin/compiler/node_list.hpp"
#include "plugin/ops/compressed.hpp"

namespace embercl {
namespace {

// A coded matrix as n rows of k codes, with its blocks along them.
struct CodeRows {
  CodedMatrix matrix;
  size_t across;  // The axis of the stored matrix that counts the rows.

  int64_t n() const { return matrix.shape[across]; }
  int64_t k() const { return matrix.shape[1 - across]; }
  int64_t given_block() const { return matrix.block[1 - across]; }
  bool has_one_block() const { return given_block() >= k(); }
  // The largest power of two that reaches into no two of the model's blocks.
  int64_t even_block() const {
    return has_one_block() ? int64_t(std::bit_ceil(uint64_t(k()))) : given_block() & -given_block();
  }
  bool can_be_gathered() const {
    return k() >= smallest_code_block && k() <= largest_code_block &&
           (matrix.block[across] == 1 || matrix.block[across] >= n());
  }
  bool can_be_multiplied() const {
    return can_be_gathered() && even_block() >= smallest_code_block;
  }
  int64_t block() const { return can_be_multiplied() ? even_block() : given_block(); }
};

// What follows the first input of the nodes that read the rows.
struct CodeOperands {
  std::vector<ValueId> inputs;
  NodeList::Attributes attributes;
};

class Compression {
 public:
  explicit Compression(Graph& graph) : graph_(graph), finder_(graph) {}

  void run() {
    std::vector<Node> nodes = rewritten(graph_.nodes);
    std::ranges::move(nodes, std::back_inserter(preparation_));
    graph_.nodes = std::move(preparation_);
  }

 private:
  std::vector<Node> rewritten(const std::vector<Node>& given) {
    std::vector<Node> nodes;
    for (Node node : given) {
      edit_nested_bodies(node, [&](Body& inner) { inner.nodes = rewritten(inner.nodes); });
      NodeList added(graph_, nodes, node.name);
      if (!replace_product(node, added) && !replace_lookup(node, added))
        nodes.push_back(std::move(node));
    }
    return nodes;
  }

  // `across` is an axis of the value.
  std::optional<CodeRows> find_rows(ValueId value, size_t across) const {
    const std::optional<CodedMatrix> matrix = finder_.find(value);
    if (!matrix) return std::nullopt;
    return CodeRows{*matrix, matrix->is_transposed ? 1 - across : across};
  }

  bool replace_product(const Node& node, NodeList& nodes) {
    if (!node.is("MatMul") && !node.is("Gemm")) return false;
    const auto rows = find_rows(node.input(1), node.get<int64_t>("transB", 0) != 0 ? 0 : 1);
    if (!rows || !rows->can_be_multiplied()) return false;
    ValueId left = node.input(0);
    if (node.get<int64_t>("transA", 0) != 0) left = nodes.add("Transpose", {left});
    // ONNX Runtime's Gemm takes a vector for a matrix of one row.
    if (node.is("Gemm")) left = nodes.add("Flatten", {left}, {{"axis", int64_t{-1}}});
    const auto scaled = [&](ValueId value, std::string_view attribute) {
      const auto factor = node.get<float>(attribute, 1);
      if (factor == 1) return value;
      return nodes.add("Mul",
                       {value, nodes.cast(nodes.number(DataType::f32, factor), rows->matrix.type)});
    };
    const char* op = rows->matrix.is_nf4 ? "com.microsoft.MatMulBnb4" : "com.microsoft.MatMulNBits";
    if (node.is("MatMul")) {
      add_reader(nodes, op, left, *rows, node.outputs[0]);
      return true;
    }
    const ValueId product = scaled(add_reader(nodes, op, left, *rows, no_value), "alpha");
    if (node.input(2) == no_value || node.get<float>("beta", 1) == 0) {
      nodes.add("Identity", {product}, {}, node.outputs[0]);
    } else {
      nodes.add("Add", {product, scaled(node.inputs[2], "beta")}, {}, node.outputs[0]);
    }
    return true;
  }

  bool replace_lookup(const Node& node, NodeList& nodes) {
    if (!node.is("Gather") || node.input(0) == no_value) return false;
    if (const ValueId table = finder_.before_widening(node.inputs[0]);
        table != finder_.original(node.inputs[0]) && stored(table).type == DataType::f16) {
      nodes.add("Cast", {nodes.add("Gather", {table, node.input(1)}, node.attributes)},
                {{"to", int64_t(DataType::f32)}}, node.outputs[0]);
      return true;
    }
    const auto axis = node.get<int64_t>("axis", 0);
    const auto rows = axis == 0 || axis == -2 ? find_rows(node.input(0), 0) : std::nullopt;
    if (!rows || !rows->can_be_gathered()) return false;
    add_reader(nodes, "embercl.GatherCodes", node.input(1), *rows, node.outputs[0]);
    return true;
  }

  ValueId add_reader(NodeList& nodes, const std::string& op, ValueId first, const CodeRows& rows,
                     ValueId output) {
    const CodedMatrix& matrix = rows.matrix;
    const std::string key =
        sprint("{} {} {} {} {} {} {} {} {}", identity(matrix.codes), identity(matrix.scales.value),
               identity(matrix.zeros.value), join(matrix.shape), join(matrix.block),
               join(matrix.scales.grid), rows.across, matrix.is_nf4, type_name(matrix.type));
    if (!operands_.contains(key)) operands_.emplace(key, prepare(rows));
    CodeOperands operands = operands_.at(key);
    operands.inputs.insert(operands.inputs.begin(), first);
    return nodes.add(op, std::move(operands.inputs), std::move(operands.attributes), output);
  }

  // Several constants of an IR may be one stretch of its file.
  std::string identity(ValueId value) const {
    if (value == no_value) return "none";
    const Tensor& tensor = stored(value);
    return sprint("{} {} {}", static_cast<const void*>(tensor.data), type_name(tensor.type),
                  shape_text(tensor.shape));
  }

  const Tensor& stored(ValueId value) const { return graph_.values[value].constant.value(); }

  CodeOperands prepare(const CodeRows& rows) {
    const CodedMatrix& matrix = rows.matrix;
    const Tensor codes = stored(matrix.codes);
    NodeList nodes(graph_, preparation_, graph_.values[matrix.codes].name);
    const int64_t bits = has_four_bits(codes.type) ? 4 : 8;
    CodeOperands operands{
        {packed_codes(nodes, rows, codes, bits),
         for_each_block(nodes, rows, nodes.cast(matrix.scales.value, matrix.type),
                        matrix.scales.grid)},
        {{"K", rows.k()}, {"N", rows.n()}, {"bits", bits}, {"block_size", rows.block()}}};
    if (matrix.is_nf4) {
      operands.attributes["quant_type"] = int64_t{1};
    } else if (matrix.zeros.value != no_value || held_type(codes.type) == DataType::u8) {
      operands.inputs.push_back(zero_points(nodes, rows, codes.type, bits));
    }
    return operands;
  }

  static ValueId as_rows(NodeList& nodes, const CodeRows& rows, ValueId value,
                         const std::array<int64_t, 2>& shape) {
    value = nodes.reshape(value, {shape[0], shape[1]});
    return rows.across == 0 ? value : nodes.add("Transpose", {value});
  }

  // Their shape is declared, so that rows of one length can be merged.
  ValueId packed_codes(NodeList& nodes, const CodeRows& rows, const Tensor& codes, int64_t bits) {
    const CodedMatrix& matrix = rows.matrix;
    const int64_t bytes = code_row_bytes(rows.k(), rows.block(), int(bits));
    if (held_type(codes.type) == DataType::u8 && !matrix.is_nf4 && rows.across == 0 &&
        rows.k() * bits == bytes * 8) {
      return nodes.constant({DataType::u8, {rows.n(), bytes}, codes.data, codes.owner});
    }
    return nodes.add("embercl.PackCodes", {as_rows(nodes, rows, matrix.codes, matrix.shape)},
                     {{"bits", bits}, {"bytes", bytes}, {"high_first", int64_t{matrix.is_nf4}}},
                     graph_.add_value({"", DataType::u8, dimensions({rows.n(), bytes})}));
  }

  // [n, blocks]. For a lookup alone, numbers that all rows share stay one row.
  static ValueId for_each_block(NodeList& nodes, const CodeRows& rows, ValueId numbers,
                                const std::array<int64_t, 2>& grid) {
    const int64_t n = rows.can_be_multiplied() ? rows.n() : grid[rows.across];
    const int64_t given = ceil_div(rows.k(), rows.given_block());
    const int64_t parts = ceil_div(rows.given_block(), rows.block());
    const ValueId columns = nodes.reshape(as_rows(nodes, rows, numbers, grid), {0, 0, 1});
    const ValueId repeated =
        nodes.reshape(nodes.expand(columns, {n, given, parts}), {n, given * parts});
    return nodes.add("Slice", {repeated, nodes.list({0}),
                               nodes.list({ceil_div(rows.k(), rows.block())}), nodes.list({1})});
  }

  ValueId zero_points(NodeList& nodes, const CodeRows& rows, DataType code_type, int64_t bits) {
    const CodedMatrix& matrix = rows.matrix;
    const bool is_given = matrix.zeros.value != no_value;
    if (!is_given || stored(matrix.zeros.value).type == code_type) {
      const ValueId zeros =
          is_given ? for_each_block(nodes, rows, matrix.zeros.value, matrix.zeros.grid)
                   : for_each_block(nodes, rows, nodes.number<uint8_t>(DataType::u8, 0), {1, 1});
      return nodes.add("embercl.PackCodes", {zeros}, {{"bits", bits}},
                       graph_.add_value({.type = DataType::u8}));
    }
    // Packing moves signed codes up by half of their range.
    const float shift = held_type(code_type) == DataType::i8 ? float(1 << (bits - 1)) : 0;
    const ValueId zeros = nodes.add(
        "Add", {nodes.cast(matrix.zeros.value, DataType::f32), nodes.number(DataType::f32, shift)});
    return for_each_block(nodes, rows, nodes.cast(zeros, matrix.type), matrix.zeros.grid);
  }

  Graph& graph_;
  CodedMatrixFinder finder_;
  std::vector<Node> preparation_;
  std::map<std::string, CodeOperands> operands_;
};

}  // namespace

void keep_weights_compressed(Graph& graph) { Compression(graph).run(); }

}  // namespace embercl
