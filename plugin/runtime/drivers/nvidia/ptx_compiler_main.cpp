// embercl-ptx OPTIONS: compiles the OpenCL C on standard input with the library that NVIDIA's
// driver uses for it. Prints the PTX and a zero byte, or else why it failed.
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <string>

#include "base/os/shared_library.hpp"

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "libembercl.so runs this program. It is of no use by itself.\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  const std::string source(std::istreambuf_iterator<char>(std::cin), {});
  const auto [address, fault] =
      embercl::find_library_function("libnvidia-nvvm.so.4", "NvCliCompileProgram");
  if (address == nullptr) {
    std::cout << fault;
    return 1;
  }
  using Compile = int(const char** texts, unsigned count, const size_t* lengths,
                      const char* options, char** messages, char** ptx);
  const char* text = source.c_str();
  const size_t length = source.size();
  char* messages = nullptr;
  char* ptx = nullptr;
  if (reinterpret_cast<Compile*>(address)(&text, 1, &length, arguments[1], &messages, &ptx) != 0) {
    std::cout << (messages != nullptr ? messages : "");
    return 1;
  }
  std::cout << ptx << '\0' << std::flush;
  std::_Exit(0);  // A start is waiting, and the compiler has much to destroy.
}
