// Recurrent layers, by work-groups alone and in teams.
#include "tests/cl_kernels/kernel_fixture.hpp"

namespace embercl {
namespace {

// With small work-groups, a layer that Oclgrind can afford still needs several.
constexpr int64_t simulated_group_size = 32;

TEST_P(KernelTest, EveryVariantRunsAnLstm) {
  TestGraph test(stored_type());
  if (is_simulated()) {
    target.device.max_work_group_size = simulated_group_size;
    test.recurrent_layer("LSTM", {2, 0, 1}, 19, {});
  } else {
    test.recurrent_layer("LSTM", {40, 0, 1, 39, 40, 7}, 256, {});
  }
  check(test, "recurrence", is_simulated() && is_half() ? Variants::chosen : Variants::all);
}

TEST_P(KernelTest, EveryVariantRunsTheOtherCells) {
  if (is_half()) GTEST_SKIP() << "The cell has no bearing on how weights are read.";
  if (is_simulated()) target.device.max_work_group_size = simulated_group_size;
  const auto check_cell = [&](const std::string& op, int64_t units, int64_t resets_last) {
    TestGraph test;
    test.recurrent_layer(
        op, {2}, units,
        op == "GRU" ? Attributes{{"linear_before_reset", resets_last}} : Attributes{});
    check(test, "recurrence",
          is_simulated() && resets_last != 0 ? Variants::chosen : Variants::all);
  };
  check_cell("GRU", is_simulated() ? 17 : 300, 0);
  check_cell("GRU", 9, 1);
  if (!is_simulated()) check_cell("RNN", 700, 0);
}

TEST_P(KernelTest, TeamsTakeTurnsAndReadWeightsThatTheyCannotHold) {
  if (target.device.is_cpu || is_half()) GTEST_SKIP() << "Only a GPU has teams.";
  if (is_simulated()) target.device.max_work_group_size = simulated_group_size;
  target.device.compute_units = 2;
  TestGraph test;
  test.recurrent_layer("LSTM", is_simulated() ? std::vector{1} : std::vector{5, 3, 5, 0, 4},
                       is_simulated() ? 29 : 200, {});
  check(test, "recurrence");
}

TEST_P(KernelTest, ATeamEndsThoughItsMembersCannotAllRunAtOnce) {
  if (target.device.is_cpu || is_half() || is_simulated())
    GTEST_SKIP() << "Oclgrind never runs all members at once.";
  target.device.compute_units = 4096;
  TestGraph test;
  test.recurrent_layer("LSTM", {3}, 1536, {});
  check(test, "recurrence");
}

TEST_P(KernelTest, RecursOnASmallDevice) {
  if (is_half()) GTEST_SKIP() << "The state is floats either way.";
  TestGraph test;
  test.recurrent_layer("RNN", {2}, 131, {});  // Its state takes more than 1 KiB.
  check(test, "recurrence", Variants::chosen);
}

}  // namespace
}  // namespace embercl
