// Multiplies that widen their weights as they load them.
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
  for (const auto& [bits, block, m] : {std::array{2, 16, 1}, {4, 128, 3}, {8, 16, 9}}) {
    const int k = is_simulated() ? 43 : 1099;
    TestGraph test(stored_type());
    test.output(test.compressed_product(test.input({m, k}), k, 21, bits, block, bits == 2));
    check(test, "gemm", is_simulated() ? Variants::chosen : Variants::each_engine);
  }
}

}  // namespace
}  // namespace embercl
