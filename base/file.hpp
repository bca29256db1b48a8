// What every layer that touches files needs of the operating system.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace embercl {

// Owns a file descriptor. A negative one is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Replaces a leading "~" with the home directory. No shell has done so in an option or after "=".
// Throws if that needs HOME and it is not set.
std::string expand_home(std::string_view path);

}  // namespace embercl
