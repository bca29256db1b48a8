#include <thread>

#include "plugin/runtime/programs/source_build.hpp"
#include "tests/plugin/runtime/programs/pool_fixture.hpp"

namespace embercl {
namespace {

TEST_F(PoolTest, SmallKernelsWithEqualOptionsShareAProgram) {
  KernelSource other = neg;
  other.options = "-DOTHER";
  const Started started = start({}, {add, gemm, mul, other, add});
  EXPECT_EQ(mock_nvidia.source_builds, 3);
  EXPECT_EQ(started.texts[0], started.texts[2]);
  EXPECT_EQ(started.counts.programs, 3);
  EXPECT_EQ(started.counts.misses, 0);
  EXPECT_EQ(mock_nvidia.links, 0);
}

TEST_F(PoolTest, OnlyALargeBundleIsSplitAndEachKernelLandsInOnePart) {
  for (const auto& [count, parts] : {std::pair<size_t, size_t>(4, 1), {5, 2}, {9, 3}, {40, 4}}) {
    Kernels kernels;
    for (size_t i = 0; i < count; ++i) kernels.push_back(small_kernel("k_" + std::to_string(i)));
    std::vector<const KernelSource*> pointers;
    for (const KernelSource& kernel : kernels) pointers.push_back(&kernel);
    const auto programs = group_into_programs(pointers, 4);
    EXPECT_EQ(programs.size(), parts);
    std::vector<int> uses(count);
    for (const auto& program : programs) {
      for (const size_t index : program) ++uses.at(index);
    }
    EXPECT_EQ(uses, std::vector<int>(count, 1));
    EXPECT_EQ(group_into_programs(pointers, 1).size(), 1);
  }
}

TEST_F(PoolTest, HitsDoNotDependOnHowKernelsWereFirstGrouped) {
  EXPECT_EQ(start({dir}, {add, mul}).counts.misses, 1);
  const Started second = start({dir}, {neg, mul, gemm});
  EXPECT_EQ(second.counts.hits, 1);
  EXPECT_EQ(second.counts.misses, 2);
  for (const Kernels& kernels : {Kernels{mul}, Kernels{neg, add}, Kernels{gemm, neg, mul, add}}) {
    EXPECT_EQ(start({dir, CacheMode::require}, kernels).counts.source_builds, 0);
  }
  EXPECT_EQ(mock_nvidia.source_builds, 3);
}

TEST_F(PoolTest, AKernelWhoseBundleWasEvictedIsCachedAgain) {
  start({dir}, {add, mul});
  for (const char* kind : {"binary", "cubin"}) fs::remove(entries_of_kind(kind).at(0));
  EXPECT_EQ(start({dir}, {add}).counts.misses, 1);
  EXPECT_EQ(logged("the program that held it is gone"), 1);
  EXPECT_EQ(start({dir}, {add}).counts.misses, 0);
}

TEST_F(PoolTest, AnEditedHeaderOrOtherOptionsAreAMissUnderTheSameName) {
  for (const KernelSource& kernel : {add, gemm}) {
    KernelSource edited = kernel;
    edited.text = "#define SHARED 2\n" + kernel.text;
    KernelSource optioned = kernel;
    optioned.options = "-DSHARED=2";
    for (const KernelSource& each : {kernel, edited, optioned}) {
      EXPECT_EQ(start({dir}, {each}).counts.misses, 1);
    }
  }
}

TEST_F(PoolTest, ADirectoryHoldsSeveralDriversAndAMissNamesTheOther) {
  for (const int version : {570, 580, 570, 580}) {
    mock_nvidia.driver_version = version;
    start({dir}, {add, mul});
  }
  EXPECT_EQ(mock_nvidia.source_builds, 2);
  EXPECT_EQ(logged("built for driver 570, this is 580"), 1);
}

TEST_F(PoolTest, AProgramInMemoryReachesASecondModelsDirectory) {
  const std::string second = root / "second";
  const std::string third = root / "third";
  {
    const ProgramPool pool = new_pool();
    start(pool, {}, {add, mul, gemm});
    EXPECT_EQ(start(pool, {second}, {add, mul, gemm}).counts.shared, 2);
  }
  {
    const ProgramPool pool = new_pool();
    EXPECT_EQ(start(pool, {second}, {add, mul, gemm}).counts.hits, 2);
    EXPECT_EQ(start(pool, {third}, {mul, gemm}).counts.shared, 2);
  }
  EXPECT_EQ(start({third, CacheMode::require}, {mul, gemm}).counts.hits, 2);
  EXPECT_EQ(mock_nvidia.source_builds, 2);
}

TEST_F(PoolTest, RequireAsksTheCacheEvenForAProgramInMemory) {
  const ProgramPool pool = new_pool();
  start(pool, {root / "other"}, {add, mul});
  EXPECT_EQ(start(pool, {root / "other", CacheMode::require}, {add}).counts.shared, 1);
  try {
    start(pool, {dir, CacheMode::require}, {add});
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::cache_miss);
    EXPECT_TRUE(contains(error.what(), "k_add"));
  }
  EXPECT_EQ(mock_nvidia.source_builds, 1);
}

TEST_F(PoolTest, RefreshRebuildsWhatWasLoadedAndReplacesIt) {
  start({dir}, {gemm});
  const fs::path cubin = entries_of_kind("cubin").at(0);
  fs::create_hard_link(cubin, root / "old");
  const ProgramPool pool = new_pool();
  start(pool, {dir}, {gemm});
  EXPECT_EQ(start(pool, {dir, CacheMode::refresh}, {gemm}).counts.source_builds, 1);
  pool.flush();
  EXPECT_FALSE(fs::equivalent(cubin, root / "old"));
}

TEST_F(PoolTest, AHitInASeedIsNotCopied) {
  start({root / "seed"}, {add, mul, gemm});
  EXPECT_EQ(start({.dir = dir, .seed_dirs = {root / "seed"}}, {add, mul, gemm}).counts.hits, 2);
  EXPECT_TRUE(fs::is_empty(dir));
}

TEST_F(PoolTest, AHitPutsOffTheEvictionOfAllThatItUsed) {
  start({dir}, {add, mul});
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::vector<fs::path> used = entries_of_kind("member");
  used.push_back(entries_of_kind("cubin").at(0));
  for (const fs::path& path : used) fs::last_write_time(path, long_ago);
  start({dir}, {add, mul});
  for (const fs::path& path : used) EXPECT_GT(fs::last_write_time(path), long_ago);
}

TEST_F(PoolTest, AFailedBuildGivesTheCompilersWordsAndSpoilsNothing) {
  const ProgramPool pool = new_pool();
  ProgramLoader model = new_model(pool, {dir});
  try {
    model.get(Kernels{gemm, {"k_bad", "#error"}});
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_TRUE(contains(error.what(), "k_bad"));
    EXPECT_TRUE(contains(error.what(), "the compiler's words"));
  }
  EXPECT_EQ(model.get(Kernels{gemm, add}).size(), 2);
}

TEST_F(PoolTest, ThreadsOfOneLibraryBuildEachKernelOnce) {
  const ProgramPool pool = new_pool();
  ProgramLoader shared_model = new_model(pool, {dir});
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      const Kernels kernels{add, mul, large_kernel(sprint("k_{}", i % 4))};
      start(pool, {i % 2 == 0 ? dir : dir + "2"}, kernels);
      shared_model.get(kernels);
      shared_model.begin_first_run(unlaunched(kernels)).done();
      if (i % 3 == 0) pool.flush();
    });
  }
  threads.clear();
  EXPECT_EQ(mock_nvidia.source_builds, 5);
  EXPECT_EQ(shared_model.counts().programs, 5);
}

TEST_F(PoolTest, LibrariesThatStartColdTogetherShareTheBuilds) {
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) threads.emplace_back([&] { start({dir}, {add, mul, gemm}); });
  threads.clear();
  EXPECT_EQ(mock_nvidia.source_builds, 2);
  EXPECT_EQ(entries_of_kind("cubin").size(), 2);
}

TEST_F(PoolTest, ThreadsOpenFillAndPruneOneDirectoryAtOnce) {
  const CacheSettings settings{.dir = dir + "/a/b", .max_bytes = 10 * 4096};
  std::vector<std::jthread> threads;
  threads.reserve(8);
  Store shared({.dir = root / "shared", .max_bytes = 10 * 4096}, log());
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      Store own(settings, log());
      for (int key = 0; key < 60; ++key) {
        Store& store = key % 2 == 0 ? own : shared;
        const std::string value = std::to_string(key);
        EXPECT_TRUE(store.put(key_of(key), {}, value));
        EXPECT_EQ(store.get(key_of(key)).bytes.value_or(value), value);
        if (key % 20 == 0) prune_cache(settings.dir, 4096);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(logged(), 0);
}

}  // namespace
}  // namespace embercl
