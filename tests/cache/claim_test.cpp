#include "cache/claim.hpp"

#include <future>
#include <list>

#include "base/stopwatch.hpp"
#include "cache/store.hpp"
#include "tests/cache/child.hpp"
#include "tests/cache/scratch.hpp"

namespace embercl {
namespace {

using namespace std::chrono_literals;

class ClaimTest : public ScratchTest {
 protected:
  static void work_for(double seconds) {
    for (const Stopwatch stopwatch; stopwatch.seconds() < seconds;) continue;
  }
  std::vector<Digest> lacking(std::vector<Digest> wanted) const {
    std::erase_if(wanted, [&](const Digest& key) { return store.get(key).bytes.has_value(); });
    return wanted;
  }
  double seconds_waited(Claim& claim, Patience patience) const {
    const Stopwatch stopwatch;
    claim.take_or_wait([&] { return lacking(keys); }, patience);
    return stopwatch.seconds();
  }
  int hold_and_stop() const {
    const auto claim = store.new_claim();
    return claim->try_take(keys) ? raise(SIGSTOP) : 1;
  }

  Store store{{dir}, log()};
  const std::vector<Digest> keys{key_of(1), key_of(2)};
};

TEST_F(ClaimTest, TakesAllKeysOrNone) {
  auto holder = store.new_claim();
  ASSERT_TRUE(holder->try_take(std::vector{key_of(2)}));
  const auto loser = store.new_claim();
  EXPECT_FALSE(loser->try_take(std::vector{key_of(1), key_of(2), key_of(3)}));
  EXPECT_TRUE(store.new_claim()->try_take(std::vector{key_of(1), key_of(3)}));
  holder.reset();
  EXPECT_TRUE(loser->try_take(keys));
}

TEST_F(ClaimTest, ADeadHolderHoldsNothing) {
  Child holder([&] { return hold_and_stop(); });
  ASSERT_EQ(holder.wait(), -SIGSTOP);
  EXPECT_FALSE(store.new_claim()->try_take(keys));
  holder.kill_and_wait();
  EXPECT_TRUE(store.new_claim()->try_take(keys));
}

TEST_F(ClaimTest, AStoppedHolderIsPassedOver) {
  Child holder([&] { return hold_and_stop(); });
  ASSERT_EQ(holder.wait(), -SIGSTOP);
  const double seconds = seconds_waited(*store.new_claim(), {.stalled = 200ms});
  EXPECT_GT(seconds, 0.2);
  EXPECT_LT(seconds, 10);
}

TEST_F(ClaimTest, AWorkingHolderIsAwaited) {
  const auto holder = store.new_claim();
  ASSERT_TRUE(holder->try_take(keys));
  const auto working = std::async(std::launch::async, [&] {
    work_for(1.5);
    for (const Digest& key : keys) store.put(key, {}, "built");
  });
  seconds_waited(*store.new_claim(), {.stalled = 800ms});
  EXPECT_TRUE(lacking(keys).empty());
}

TEST_F(ClaimTest, ABusyHolderIsPassedOverOnceIdleOrOutOfTime) {
  for (const bool idle : {true, false}) {
    const auto holder = store.new_claim();
    ASSERT_TRUE(holder->try_take(keys));
    holder->set_idle(idle);
    const Patience patience = idle ? Patience{.stalled = 300ms} : Patience{1h, 300ms};
    auto waiter = std::async(std::launch::async,
                             [&] { return seconds_waited(*store.new_claim(), patience); });
    while (waiter.wait_for(0s) != std::future_status::ready) work_for(0.01);
    EXPECT_LT(waiter.get(), 10);
  }
}

TEST_F(ClaimTest, AForkedChildNeitherKeepsNorDropsItsParentsClaim) {
  auto holder = store.new_claim();
  ASSERT_TRUE(holder->try_take(keys));
  const auto drop = [&] {
    holder.reset();
    return 0;
  };
  EXPECT_EQ(Child(drop).wait(), 0);
  EXPECT_FALSE(store.new_claim()->try_take(keys));
  const Child sleeper([] { return pause(); });
  holder.reset();
  EXPECT_TRUE(store.new_claim()->try_take(keys));
}

TEST_F(ClaimTest, ProcessesWithOverlappingNeedsMakeEachKeyOnce) {
  std::list<Child> children;
  for (int i = 0; i < 8; ++i) {
    children.emplace_back([&, i] {
      const std::vector wanted{key_of(i), key_of((i + 1) % 8), key_of((i + 7) % 8)};
      const auto claim = store.new_claim();
      claim->take_or_wait([&] { return lacking(wanted); }, {.stalled = 1h});
      const std::vector<Digest> made = lacking(wanted);
      std::this_thread::sleep_for(20ms);
      for (const Digest& key : made) store.put(key, {}, "built");
      return int(made.size());
    });
  }
  int made = 0;
  for (Child& child : children) made += child.wait();
  EXPECT_EQ(made, 8);
}

}  // namespace
}  // namespace embercl
