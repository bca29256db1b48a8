// Multiplies that widen their weights as they load them, or take bytes as they are.
#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

TEST_P(KernelTest, EveryTileWidensCompressedWeights) {
  const auto [m, k, n] = is_simulated() ? std::array{5, 72, 19} : std::array{131, 904, 267};
  TestGraph test(stored_type());
  const ValueId product = test.compressed_product(test.input({m, k}), k, n, 4, 32, true);
  test.output(test.node("Add", {product, test.weight({n})}));
  check(test, "gemm", is_simulated() ? Variants::each_engine : Variants::all);
}

TEST_P(KernelTest, FewRowsMultiplyCodesOfEachWidth) {
  // Only a whole number of runs is loaded 16 bytes at a time.
  for (const auto& [bits, block, m, rest] : {std::array{2, 16, 1, 11},
                                             {4, 128, 3, 11},
                                             {8, 16, 9, 11},
                                             {4, 32, 1, 32},
                                             {2, 64, 2, 32}}) {
    const int k = (is_simulated() ? 32 : 4160) + rest;
    TestGraph test(stored_type());
    test.output(test.compressed_product(test.input({m, k}), k, 21, bits, block, bits == 2));
    check(test, "gemm", is_simulated() ? Variants::chosen : Variants::each_engine);
  }
}

ValueId constant_bytes(TestGraph& test, DataType type, const Shape& shape) {
  return test.graph.add_constant("bytes", test.bytes(type, shape));
}

TEST_P(KernelTest, EveryTileMultipliesBytesExactly) {
  if (is_half()) return;  // The precision does not touch integers.
  tolerance = 0;
  for (const int m : {1, 3, is_simulated() ? 35 : 131}) {
    const auto [k, n] = is_simulated() ? std::array{70, 19} : std::array{1100, 267};
    TestGraph test;
    test.output(test.node("MatMulInteger", {test.input(test.bytes(DataType::u8, {m, k})),
                                            constant_bytes(test, DataType::i8, {k, n}),
                                            constant_bytes(test, DataType::u8, {})}));
    check(test, "gemm",
          m < 4            ? Variants::chosen
          : is_simulated() ? Variants::each_engine
                           : Variants::all);
  }
}

TEST_P(KernelTest, PaddingOfBytesIsTheirZeroPoint) {
  if (is_half()) return;
  tolerance = 0;
  const auto [side, channels, n] = is_simulated() ? std::array{4, 5, 6} : std::array{13, 40, 70};
  TestGraph test;
  test.output(
      test.node("ConvInteger",
                {test.input(test.bytes(DataType::i8, {2, 2 * channels, side, side})),
                 constant_bytes(test, DataType::u8, {2 * n, channels, 3, 3}),
                 constant_bytes(test, DataType::i8, {}), constant_bytes(test, DataType::u8, {})},
                {{"pads", Shape(4, 1)}, {"group", int64_t{2}}}));
  check(test, "gemm", is_simulated() ? Variants::chosen : Variants::each_engine);
}

}  // namespace
}  // namespace embercl
