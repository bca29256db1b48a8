#include "base/os/mapped_file.hpp"

#include <sys/mman.h>

#include "base/os/file.hpp"
#include "base/os/system_error.hpp"

namespace embercl {
namespace {

SharedBytes map_open_file(const File& file) {
  const FileFacts facts = file.facts();
  if (facts.type == FileType::folder) fail(ErrorKind::file, "it is a folder, not a file");
  if (facts.type != FileType::regular) fail(ErrorKind::file, "it is not a regular file");
  const size_t size = facts.bytes;
  if (size == 0) return {};

  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.native(), 0);
  if (start == MAP_FAILED) fail_system();
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); })};
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  try {
    return map_open_file(File::open_to_read(path));
  } catch (const Error& error) {
    fail(ErrorKind::file, "cannot read \"{}\": {}", path, error.what());
  }
}

}  // namespace embercl
