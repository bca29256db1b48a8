#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/scope_exit.hpp"
#include "plugin/runtime/drivers/nvidia/ptx.hpp"
#include "tests/plugin/runtime/programs/pool_fixture.hpp"

namespace embercl {
namespace {

class SideCompilerTest : public PoolTest {
 protected:
  void SetUp() override {
    if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "one core builds one at a time";
    setenv("MOCK_NVVM", "agrees", 1);
  }

  Kernels three{large_kernel("k_a"), large_kernel("k_b"), large_kernel("k_c")};
};

TEST_F(SideCompilerTest, TheDriverBuildsOnlyOneProbe) {
  const ProgramPool pool = new_pool();
  EXPECT_EQ(start(pool, {dir}, three).counts.source_builds, 3);
  start(pool, {dir}, {gemm, add});
  EXPECT_EQ(mock_nvidia.source_builds, 1);
  EXPECT_EQ(mock_nvidia.links, 5);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_F(SideCompilerTest, ProgramsAreThoseThatTheDriverWouldBuild) {
  three[0].text += draft_exit;
  three[1].text += "\n//sm_90a:one;" + std::string(1 << 20, ' ');
  three[1].dialect = Dialect::sm_90a;
  const Started by_driver = start({}, three);
  EXPECT_EQ(mock_nvidia.source_builds, 3);
  const Started cold = start({dir}, three);
  const Started warm = start({dir, CacheMode::require}, three);
  EXPECT_EQ(mock_nvidia.source_builds, 4);
  for (size_t i = 0; i < 2; ++i) EXPECT_EQ(cold.texts[i], by_driver.texts[i]);
  EXPECT_EQ(cold.texts, warm.texts);
}

TEST_F(SideCompilerTest, NothingIsTakenFromACompilerThatDiffers) {
  setenv("MOCK_NVVM", "differs", 1);
  const ProgramPool pool = new_pool();
  for (const std::string& text : start(pool, {dir}, three).texts) EXPECT_FALSE(contains(text, "?"));
  start(pool, {dir}, {gemm, add});
  EXPECT_EQ(mock_nvidia.source_builds, 1 + 5);
  EXPECT_EQ(logged("its PTX differs from the driver's"), 1);
}

TEST_F(SideCompilerTest, ACrashLeavesThatSourceToTheDriver) {
  three[1].text += " crash";
  start({dir}, three);
  EXPECT_EQ(mock_nvidia.source_builds, 1 + 1);
}

TEST_F(SideCompilerTest, TheDriverNamesAFaultInTheSource) {
  three[1].text += "#error";
  try {
    start({dir}, three);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_TRUE(contains(error.what(), "the compiler's words"));
  }
}

TEST_F(SideCompilerTest, AHostMayReapItsChildren) {
  const auto earlier = std::signal(SIGCHLD, SIG_IGN);
  const ScopeExit restore([&] { std::signal(SIGCHLD, earlier); });
  start({dir}, three);
  EXPECT_EQ(mock_nvidia.source_builds, 1);
}

TEST_F(SideCompilerTest, OnlyAMissInACacheThatItCanFillStartsAheadOfTheContext) {
  const ProgramPool early([]() -> cl::Context { fail(ErrorKind::device, "no context yet"); },
                          cl::Device(reinterpret_cast<cl_device_id>(1)));
  EXPECT_TRUE(new_model(early, {dir}).would_compile_aside(three));
  EXPECT_FALSE(new_model(early, {}).would_compile_aside(three));
  EXPECT_FALSE(new_model(early, {dir, CacheMode::require}).would_compile_aside(three));
  EXPECT_THROW(new_model(early, {dir}).get(three), Error);
  start({dir}, three);
  EXPECT_FALSE(new_model(early, {dir}).would_compile_aside(three));
}

TEST_F(SideCompilerTest, PtxServesWithoutCuda) {
  mock_nvidia.no_cuda = true;
  EXPECT_TRUE(start({dir}, three).texts[0].starts_with("// mock"));
  EXPECT_EQ(mock_nvidia.source_builds, 1);
}

}  // namespace
}  // namespace embercl
