// A bounded list that forgets what was used least recently.
#pragma once

#include <algorithm>
#include <list>

namespace embercl {

// A value stays at its address until it is erased or forgotten.
template <class T>
class RecentList {
 public:
  explicit RecentList(size_t capacity) : capacity_(capacity) {}

  // The most recent that suits, which now counts as used.
  template <class Predicate>
  T* find(const Predicate& suits) {
    const auto found = std::ranges::find_if(values_, suits);
    if (found == values_.end()) return nullptr;
    values_.splice(values_.begin(), values_, found);
    return &*found;
  }

  T& insert(T value) {
    if (values_.size() >= capacity_) values_.pop_back();
    return values_.emplace_front(std::move(value));
  }

  void erase(const T* value) {
    values_.remove_if([value](const T& held) { return &held == value; });
  }
  void clear() { values_.clear(); }

 private:
  size_t capacity_;
  std::list<T> values_;
};

}  // namespace embercl
