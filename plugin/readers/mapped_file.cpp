#include "plugin/readers/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>
#include "base/file.hpp"

namespace embercl {
namespace {

[[noreturn]] void fail_to_read(const std::string& path) {
  fail(ErrorKind::file, "cannot read \"{}\": {}", path, std::generic_category().message(errno));
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) fail_to_read(path);
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) fail_to_read(path);
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::file, "cannot read \"{}\": it is {}", path,
         S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
  }
  const auto size = size_t(status.st_size);
  if (size == 0) return {};

  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) fail_to_read(path);
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { ::munmap(mapping, size); })};
}

}  // namespace embercl
