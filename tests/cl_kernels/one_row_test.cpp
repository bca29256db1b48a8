// Multiplies of one row, which compute that row themselves on a GPU.
#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

ValueId row_of_kind(TestGraph& test, std::string_view kind, int64_t k) {
  const ValueId x = test.node("Add", {test.input({1, 1, k}), test.number(0.5)});
  if (kind == "gate") return test.node("Mul", {test.node("Sigmoid", {x}), test.input({k})});
  if (kind == "rms") return test.node("RMSNormalization", {x, test.weight({k})});
  return test.node("LayerNormalization", {x, test.weight({k}), test.weight({k})});
}

TEST_P(KernelTest, OneRowIsGatedOrNormalizedByItsMultiply) {
  const int64_t k = is_simulated() ? 1064 : 4136;
  for (const std::string_view kind : {"rms", "gate", "layer"}) {
    if (target.device.is_cpu && kind != "rms") break;
    for (const bool is_compressed : {false, true}) {
      SCOPED_TRACE(kind);
      const int64_t n = is_simulated() ? 11 : 203;
      TestGraph test(stored_type());
      const ValueId row = row_of_kind(test, kind, k);
      test.output(is_compressed ? test.compressed_product(row, k, n, 4, 32, false)
                                : test.node("MatMul", {row, test.weight({k, n})}));
      check(test, "gemm", is_simulated() && kind != "rms" ? Variants::chosen : Variants::all);
    }
  }
}

}  // namespace
}  // namespace embercl
