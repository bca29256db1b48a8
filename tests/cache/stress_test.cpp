// EMBERCL_TEST_KILLS, EMBERCL_TEST_SEED and EMBERCL_TEST_ENTRIES set the size of these tests.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <iostream>
#include <random>
#include <thread>

#include "cache/claim.hpp"
#include "cache/store.hpp"
#include "tests/cache/child.hpp"
#include "tests/cache/scratch.hpp"

namespace embercl {
namespace {

using StressTest = ScratchTest;

constexpr uint64_t stress_keys = 64;

// Each key has two right values, of different lengths, so that replacing one changes its file.
std::string stress_value(uint64_t key, uint64_t version) {
  return std::string(100 + key * 1500 + version * 3000, char('a' + (key + version) % 26)) +
         std::to_string(key);
}

struct Tally {
  std::atomic<int64_t> hits, misses, wrong, stores;
};

int read_for_ever(const CacheSettings& settings, uint64_t seed, Tally& tally) {
  const Store store(settings, Log());
  for (std::mt19937_64 random(seed);; std::this_thread::yield()) {
    const uint64_t key = random() % stress_keys;
    const Lookup lookup = store.get(key_of(key));
    // Even a torn entry that the checksum caught would be a fault: renaming must hide those.
    tally.wrong += !lookup.fault.empty() || (lookup.bytes && lookup.bytes != stress_value(key, 0) &&
                                             lookup.bytes != stress_value(key, 1));
    ++(lookup.bytes ? tally.hits : tally.misses);
    store.mark_used(key_of(key));
  }
}

int write_for_ever(const CacheSettings& settings, uint64_t seed, Tally& tally) {
  Store store(settings, Log());
  for (std::mt19937_64 random(seed);; ++tally.stores) {
    const uint64_t key = random() % stress_keys;
    const auto claim = store.new_claim();
    claim->take_or_wait([&] { return std::vector{key_of(key)}; });
    if (!store.put(key_of(key), {}, stress_value(key, random() % 2))) return 1;
  }
}

TEST_F(StressTest, WritersKilledAtRandomLeaveNoWrongBytesAndNoLitter) {
  const int kills = count_from_environment("EMBERCL_TEST_KILLS", 100);
  std::mt19937_64 random(count_from_environment("EMBERCL_TEST_SEED", 1));
  const CacheSettings settings{.dir = dir, .max_bytes = 1 << 20};  // A third of all the values.
  void* shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Tally& tally = *new (shared) Tally{};
  const auto start = [&](auto role) {
    const uint64_t seed = random();
    return std::make_unique<Child>([&] { return role(settings, seed, tally); });
  };

  alarm(60 + kills);  // A hang fails the test.
  ASSERT_TRUE(Store(settings, log()).writable());
  const std::array readers{start(read_for_ever), start(read_for_ever)};
  std::array writers{start(write_for_ever), start(write_for_ever)};
  int littered = 0;
  for (int i = 0; i < kills; ++i) {
    for (const int64_t before = tally.stores; tally.stores == before;) usleep(200);
    usleep(random() % 4000);
    auto& victim = writers.at(random() % writers.size());
    ASSERT_EQ(victim->kill_and_wait(), -SIGKILL);
    littered += cache_stats(dir).temporary_files > 0;
    victim = start(write_for_ever);
  }
  for (const auto& child : writers) EXPECT_EQ(child->kill_and_wait(), -SIGKILL);
  for (const auto& child : readers) EXPECT_EQ(child->kill_and_wait(), -SIGKILL);
  alarm(0);

  EXPECT_EQ(tally.wrong, 0);
  EXPECT_GT(tally.hits, 0);
  EXPECT_GT(tally.misses, 0);
  EXPECT_GT(littered, 0);
  // An ordinary store tidies up; no pruning is needed.
  ASSERT_TRUE(Store(settings, log()).put(key_of(0), {}, stress_value(0, 0)));
  EXPECT_TRUE(fs::is_empty(fs::path(dir) / "embercl-v1.tmp"));
  // The running total may lack what the two writers were storing during the last scan.
  EXPECT_LE(cache_stats(dir).disk_bytes, settings.max_bytes + 2 * 25 * 4096);
  for (const EntryInfo& entry : verify_cache(dir)) EXPECT_EQ(entry.fault, "");
  std::cout << kills << " kills, " << littered << " with a temporary file in sight; "
            << tally.stores << " stores, " << tally.hits << " hits, " << tally.misses << " misses, "
            << tally.wrong << " wrong\n";
  munmap(shared, sizeof(Tally));
}

// The kernel's share included. Unlike wall time, it does not depend on what else is running.
double processor_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

// A directory at its size limit, so that stores pay for eviction too.
class FullCache {
 public:
  FullCache(const std::string& dir, uint64_t entries)
      : entries_(entries), store_({.dir = dir, .max_bytes = entries * 4096}, Log()) {
    while (next_ < entries) put();
  }

  void hit(int count) {
    const double start = processor_seconds();
    for (int i = 0; i < count; ++i) {
      // The newest half is safe from eviction.
      const Digest key = key_of(next_ - 1 - random_() % (entries_ / 2));
      found += store_.get(key).bytes.has_value();
      store_.mark_used(key);
    }
    hit_seconds += processor_seconds() - start;
  }
  void store(int count) {
    const double start = processor_seconds();
    for (int i = 0; i < count; ++i) put();
    store_seconds += processor_seconds() - start;
  }

  double hit_seconds = 0;
  double store_seconds = 0;
  int found = 0;

 private:
  void put() { ASSERT_TRUE(store_.put(key_of(next_++), {}, std::string(2000, 'x'))); }

  uint64_t entries_;
  Store store_;
  uint64_t next_ = 0;
  std::mt19937_64 random_;
};

TEST_F(StressTest, ManyEntriesCostAtMostTwiceWhatAHundredDo) {
  const int entries = count_from_environment("EMBERCL_TEST_ENTRIES", 5000);
  FullCache few(root / "few", 100);
  FullCache many(root / "many", entries);
  // Each round holds one eviction of the large cache. The median round decides.
  constexpr int slice = 50;
  const int slices = entries / 10 / slice;
  std::vector<double> hit_ratios;
  std::vector<double> store_ratios;
  for (int round = 0; round < 7; ++round) {
    for (FullCache* cache : {&few, &many}) cache->hit_seconds = cache->store_seconds = 0;
    for (int i = 0; i < slices; ++i) {
      for (FullCache* cache : {&few, &many}) cache->hit(slice);
      for (FullCache* cache : {&few, &many}) cache->store(slice);
    }
    hit_ratios.push_back(many.hit_seconds / few.hit_seconds);
    store_ratios.push_back(many.store_seconds / few.store_seconds);
    const double scale = 1e6 / (slices * slice);
    std::cout << "processor microseconds with 100 and " << entries << " entries: hit "
              << few.hit_seconds * scale << ", " << many.hit_seconds * scale << "; store "
              << few.store_seconds * scale << ", " << many.store_seconds * scale << "\n";
  }
  for (std::vector<double>* ratios : {&hit_ratios, &store_ratios}) {
    std::sort(ratios->begin(), ratios->end());
    EXPECT_LE(ratios->at(3), 2);
  }
  EXPECT_EQ(many.found, 7 * slices * slice);
  EXPECT_LE(cache_stats(root / "many").entries, entries);
  EXPECT_GE(cache_stats(root / "many").entries, entries / 10 * 9 - 1);
}

}  // namespace
}  // namespace embercl
