#include "cache/store.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "tests/cache/scratch.hpp"

namespace embercl {
namespace {

using StoreTest = ScratchTest;

TEST_F(StoreTest, GivesBackWhatAnotherStorePut) {
  const std::string bytes("a\0b\xff", 4);
  ASSERT_TRUE(Store({dir}, log()).put(key_of(1), {}, bytes));
  const Store store({dir}, log());
  EXPECT_EQ(store.get(key_of(1)).bytes, bytes);
  EXPECT_EQ(store.get(key_of(2)).bytes, std::nullopt);
  EXPECT_EQ(store.get(key_of(2)).fault, "");
  EXPECT_EQ(logged(), 0);
}

// Laid out from the table in docs/cache.md. This test must pass for as long as the project lives.
TEST_F(StoreTest, ReadsAndWritesTheFirstFormat) {
  const auto number = [](uint64_t value) {
    return std::string(reinterpret_cast<char*>(&value), 8);
  };
  const Digest key{.high = 0x0123456789abcdef, .low = 0xfedcba9876543210};
  const std::string body = number(key.low) + number(key.high) + number(4) + number(2) + number(3) +
                           number(7) + "kind" + "me" + "gpu" + "payload";
  const Digest sum = digest_bytes(body);
  const std::string file =
      std::string("EMBERCL\0\1\0\0\0", 12) + number(sum.low) + number(sum.high) + body;
  const fs::path path = fs::path(dir) / "0123456789abcdeffedcba9876543210.embercl";

  Store store({dir}, log());
  write_text(path, file);
  EXPECT_EQ(store.get(key).bytes, "payload");
  fs::remove(path);
  store.put(key, {"kind", "me", "gpu"}, "payload");
  EXPECT_EQ(file_text(path), file);
}

TEST_F(StoreTest, EveryCutAndEveryFlippedBitIsAMissWithAReason) {
  Store({dir}, log()).put(key_of(1), {"k", "n", "d"}, "payload");
  const std::string sound = file_text(entry_path(key_of(1)));
  std::vector<std::string> damaged{sound + "x"};
  for (size_t i = 0; i < sound.size(); ++i) {
    damaged.push_back(sound.substr(0, i));
    for (int bit = 0; bit < 8; ++bit) damaged.emplace_back(sound)[i] ^= char(1 << bit);
  }
  const Store store({dir}, log());
  for (const std::string& bytes : damaged) {
    write_text(entry_path(key_of(1)), bytes);
    const Lookup lookup = store.get(key_of(1));
    ASSERT_FALSE(lookup.bytes);
    ASSERT_NE(lookup.fault, "");
    ASSERT_FALSE(fs::exists(entry_path(key_of(1))));
  }
}

TEST_F(StoreTest, AnEntryUnderAnotherKeysNameIsAMiss) {
  Store store({dir}, log());
  store.put(key_of(1), {}, "one");
  fs::copy(entry_path(key_of(1)), entry_path(key_of(2)));
  EXPECT_FALSE(store.get(key_of(2)).bytes);
}

TEST_F(StoreTest, ReadingModesChangeNothing) {
  for (const CacheMode mode : {CacheMode::read_only, CacheMode::require}) {
    fs::remove_all(dir);
    EXPECT_FALSE(Store({dir, mode}, log()).put(key_of(1), {}, "one"));
    EXPECT_FALSE(fs::exists(dir));

    Store({dir}, log()).put(key_of(1), {}, "one");
    write_text(entry_path(key_of(2)), "damaged");
    const auto time = fs::last_write_time(entry_path(key_of(1))) - std::chrono::hours(1);
    fs::last_write_time(entry_path(key_of(1)), time);
    Store store({dir, mode}, log());
    EXPECT_EQ(store.get(key_of(1)).bytes, "one");
    EXPECT_FALSE(store.get(key_of(2)).bytes);
    store.mark_used(key_of(1));
    store.remove(key_of(1));
    EXPECT_EQ(fs::last_write_time(entry_path(key_of(1))), time);
    EXPECT_TRUE(fs::exists(entry_path(key_of(2))));
  }
  EXPECT_EQ(logged(), 0);
}

TEST_F(StoreTest, SeedsAreTriedInOrderAfterTheDirectoryAndNeverWritten) {
  const std::string first = root / "first";
  const std::string second = root / "second";
  Store({first}, log()).put(key_of(1), {}, "first");
  Store({second}, log()).put(key_of(1), {}, "second");
  Store store({.dir = dir, .seed_dirs = {root / "absent", first, second}}, log());
  EXPECT_EQ(store.get(key_of(1)).bytes, "first");

  const fs::path seeded = fs::path(first) / entry_path(key_of(1)).filename();
  write_text(seeded, "damaged");
  EXPECT_EQ(store.get(key_of(1)).bytes, "second");
  store.put(key_of(1), {}, "own");
  EXPECT_EQ(store.get(key_of(1)).bytes, "own");
  EXPECT_EQ(file_text(seeded), "damaged");
  EXPECT_FALSE(fs::exists(root / "absent"));
}

TEST_F(StoreTest, EvictsTheLeastRecentlyUsed) {
  Store store({.dir = dir, .max_bytes = 10 * 4096}, log());
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (int i = 0; i < 10; ++i) {
    store.put(key_of(i), {}, "x");
    fs::last_write_time(entry_path(key_of(i)), long_ago + std::chrono::seconds(i));
  }
  store.write_side_file("tuning.json", "{}");
  EXPECT_EQ(cache_stats(dir).entries, 10);
  store.mark_used(key_of(0));
  store.put(key_of(10), {}, "x");
  for (int i = 0; i <= 10; ++i) {
    EXPECT_EQ(store.get(key_of(i)).bytes.has_value(), i != 1 && i != 2) << i;
  }
  EXPECT_EQ(store.read_side_file("tuning.json"), "{}");
}

TEST_F(StoreTest, KeepsTheLimitWhenItsRunningTotalIsLost) {
  Store big({dir}, log());
  for (int i = 0; i < 50; ++i) big.put(key_of(i), {}, "x");
  ASSERT_TRUE(fs::remove(fs::path(dir) / "embercl-v1.usage"));
  Store({.dir = dir, .max_bytes = 20 * 4096}, log()).put(key_of(50), {}, "x");
  EXPECT_EQ(cache_stats(dir).entries, 18);
}

TEST_F(StoreTest, AnEntryPastTheLimitEvictsNothing) {
  Store store({.dir = dir, .max_bytes = 8192}, log());
  EXPECT_TRUE(store.put(key_of(1), {}, "x"));
  EXPECT_FALSE(store.put(key_of(2), {}, std::string(9000, 'x')));
  EXPECT_TRUE(store.get(key_of(1)).bytes);
  EXPECT_EQ(logged("cache_max_size"), 1);
}

TEST_F(StoreTest, NewDirectoriesArePrivateWhateverTheUmask) {
  const mode_t old_mask = umask(0);
  Store({dir + "/a/b/"}, log()).put(key_of(1), {}, "x");
  umask(old_mask);
  EXPECT_EQ(cache_stats(dir + "/a/b").entries, 1);
  for (const auto& item : fs::recursive_directory_iterator(root)) {
    const auto mode = unsigned(item.status().permissions());
    EXPECT_EQ(mode, item.is_directory() ? 0700 : 0644) << item.path();
  }
}

TEST_F(StoreTest, ADirectoryThatAnyoneCanWriteIsNotUsed) {
  Store({dir}, log()).put(key_of(1), {}, "x");
  chmod(dir.c_str(), 01777);
  Store store({dir}, log());
  EXPECT_FALSE(store.get(key_of(1)).bytes);
  EXPECT_FALSE(store.put(key_of(2), {}, "x"));
  EXPECT_EQ(logged(), 1);
  EXPECT_FALSE(Store({.seed_dirs = {dir}}, log()).get(key_of(1)).bytes);
  EXPECT_EQ(logged("any user can write"), 2);
  EXPECT_THROW(clear_cache(dir), Error);
}

TEST_F(StoreTest, AnEntryThatAnyoneCanWriteIsAMiss) {
  Store store({dir}, log());
  store.put(key_of(1), {}, "x");
  chmod(entry_path(key_of(1)).c_str(), 0666);
  EXPECT_FALSE(store.get(key_of(1)).bytes);
}

TEST_F(StoreTest, LinksAndPipesInsideAreNotFollowed) {
  Store store({dir}, log());
  store.put(key_of(1), {}, "x");
  fs::rename(entry_path(key_of(1)), root / "outside");
  const std::string outside = file_text(root / "outside");
  fs::create_symlink(root / "outside", entry_path(key_of(1)));
  fs::create_symlink(root / "outside", fs::path(dir) / "tuning.json");
  ASSERT_EQ(mkfifo(entry_path(key_of(2)).c_str(), 0600), 0);

  EXPECT_NE(store.get(key_of(1)).fault.find("link"), std::string::npos);
  EXPECT_NE(store.get(key_of(2)).fault.find("regular"), std::string::npos);
  EXPECT_FALSE(store.read_side_file("tuning.json"));
  EXPECT_TRUE(store.put(key_of(1), {}, "y"));
  EXPECT_EQ(store.get(key_of(1)).bytes, "y");

  fs::remove(fs::path(dir) / "embercl-v1.usage");
  fs::create_symlink(root / "outside", fs::path(dir) / "embercl-v1.usage");
  EXPECT_FALSE(store.put(key_of(3), {}, "z"));
  EXPECT_EQ(file_text(root / "outside"), outside);
}

TEST_F(StoreTest, TheDirectoryItselfMayBeALinkOrBeMoved) {
  Store({dir}, log()).put(key_of(1), {}, "x");
  fs::rename(dir, root / "moved");
  fs::create_directory_symlink(root / "moved", dir);
  EXPECT_EQ(Store({dir}, log()).get(key_of(1)).bytes, "x");
}

TEST_F(StoreTest, FailedWritesGiveOneWarningAndLeaveNothing) {
  Store store({dir}, log());
  rlimit old_limit{};
  getrlimit(RLIMIT_FSIZE, &old_limit);
  const rlimit limit{1000, old_limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  const bool stored = store.put(key_of(1), {}, std::string(2000, 'x')) ||
                      store.put(key_of(2), {}, std::string(2000, 'x'));
  setrlimit(RLIMIT_FSIZE, &old_limit);
  EXPECT_FALSE(stored);
  EXPECT_EQ(logged(), 1);
  EXPECT_EQ(cache_stats(dir).entries + cache_stats(dir).temporary_files, 0);
}

TEST_F(StoreTest, SideFilesComeFromSeedsUntilTheDirectoryHasItsOwn) {
  Store({root / "seed"}, log()).write_side_file("t.json", "seed");
  Store store({.dir = dir, .seed_dirs = {root / "seed"}}, log());
  EXPECT_EQ(store.read_side_file("t.json"), "seed");
  store.write_side_file("t.json", "own");
  EXPECT_EQ(store.read_side_file("t.json"), "own");
  EXPECT_THROW(store.write_side_file("../t.json", ""), Error);
  EXPECT_THROW(Store({dir, CacheMode::read_only}, log()).write_side_file("t.json", ""), Error);
}

}  // namespace
}  // namespace embercl
