// A bounded table that forgets what was used least recently.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>

namespace embercl {

// A value stays at its address until it is erased or evicted.
template <class T>
class RecentTable {
 public:
  explicit RecentTable(size_t capacity) : capacity_(capacity) {}

  T* find(const std::string& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.last_use = ++clock_;
    return &found->second.value;
  }

  // Keeps the present value if there is one.
  T& insert(const std::string& key, T value) {
    if (T* present = find(key)) return *present;
    if (entries_.size() >= capacity_) {
      const auto last_use = [](const auto& entry) { return entry.second.last_use; };
      entries_.erase(std::ranges::min_element(entries_, {}, last_use));
    }
    return entries_.emplace(key, Entry{std::move(value), ++clock_}).first->second.value;
  }

  void erase(const std::string& key) { entries_.erase(key); }
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    T value;
    uint64_t last_use;
  };

  size_t capacity_;
  uint64_t clock_ = 0;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace embercl
