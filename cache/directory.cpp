#include "cache/directory.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "base/os/permissions.hpp"

namespace embercl {
namespace {

constexpr const char* temporary_folder = "embercl-v1.tmp";
constexpr std::string_view temporary_suffix = ".embercl-part";
// Without O_NONBLOCK, opening a named pipe would wait for ever.
constexpr int inside_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

[[noreturn]] void fail_system(int code = errno) {
  throw Error(ErrorKind::file, std::generic_category().message(code));
}

struct stat describe(const Descriptor& file) {
  struct stat facts {};
  if (fstat(file.get(), &facts) != 0) fail_system();
  return facts;
}

struct stat describe_trusted_file(const Descriptor& file) {
  const struct stat facts = describe(file);
  if (!S_ISREG(facts.st_mode)) fail(ErrorKind::file, "it is not a regular file");
  if (facts.st_mode & S_IWOTH) fail(ErrorKind::file, "any user can write to it");
  return facts;
}

// Passing this limit would kill the host with SIGXFSZ.
void check_size_limit(uint64_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) fail_system(EFBIG);
}

void make_private_folders(const std::string& path) {
  for (size_t end = path.find('/', 1);; end = path.find('/', end + 1)) {
    if (mkdir(path.substr(0, end).c_str(), 0700) != 0 && errno != EEXIST) fail_system();
    if (end == std::string::npos) return;
  }
}

std::vector<std::string> names_in(const Descriptor& folder) {
  // A descriptor of its own has a position of its own, so that threads can list at once.
  const int number = openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (number < 0) fail_system();
  const auto close_stream = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(fdopendir(number), close_stream);
  if (!stream) {
    const Descriptor unused(number);
    fail_system();
  }
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) names.emplace_back(entry->d_name);
  return names;
}

std::vector<std::string> temporary_names_in(const Descriptor& folder) {
  if (!folder) return {};
  std::vector<std::string> names = names_in(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(temporary_suffix); });
  return names;
}

// The file stays locked while it is open, which tells a sweeper that its writer lives.
std::pair<Descriptor, std::string> create_temporary(const Descriptor& folder) {
  static std::atomic<uint64_t> serial = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    // Containers that share a directory repeat process numbers, hence the time.
    const auto time = std::chrono::system_clock::now().time_since_epoch().count();
    std::string name = sprint("{}-{}-{}{}", getpid(), time, serial++, temporary_suffix);
    Descriptor file(
        openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | inside_flags, 0644));
    if (!file && errno == EEXIST) continue;
    if (!file) fail_system();
    // A sweeper may have come between creating and locking.
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) continue;
    if (describe(file).st_nlink > 0) return {std::move(file), std::move(name)};
  }
  fail_system(EAGAIN);
}

}  // namespace

uint64_t file_size(const Descriptor& file) { return describe(file).st_size; }

void append_to_file(const Descriptor& file, std::string_view bytes) {
  check_size_limit(file_size(file) + bytes.size());
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_system(count == 0 ? ENOSPC : errno);
    bytes.remove_prefix(count);
  }
}

void resize_file(const Descriptor& file, uint64_t bytes) {
  check_size_limit(bytes);
  if (ftruncate(file.get(), off_t(bytes)) != 0) fail_system();
}

std::unique_ptr<Directory> Directory::open(const std::string& path, bool create) {
  const auto open_folder = [&] { return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); };
  int number = open_folder();
  if (number < 0 && errno == ENOENT) {
    if (!create) return nullptr;
    make_private_folders(path);
    number = open_folder();
  }
  if (number < 0) fail_system();

  std::unique_ptr<Directory> directory(new Directory);
  directory->folder_ = Descriptor(number);
  const struct stat facts = describe(directory->folder_);
  if (facts.st_mode & S_IWOTH) {
    fail(ErrorKind::file,
         "it is not trusted, because any user can write to it and its entries are executable "
         "code (mend this with `chmod o-w`, or name a new directory inside it)");
  }
  directory->path_ = path;
  directory->identity_ = {facts.st_dev, facts.st_ino, facts.st_mode, facts.st_gid};
  return directory;
}

bool Directory::is_at_path() const {
  struct stat facts {};
  return stat(path_.c_str(), &facts) == 0 &&
         identity_ == Identity{facts.st_dev, facts.st_ino, facts.st_mode, facts.st_gid};
}

void Directory::share(const Descriptor& file) const {
  if (identity_.mode & S_IWGRP) share_with_group(file, identity_.group);
}

// Another member may have made it before the directory was shared. What it held is made again.
void Directory::remove_if_private(const char* name, int unlink_flags) const {
  if (!(identity_.mode & S_IWGRP) || may_write(folder_, name) || !may_write(folder_, ".")) return;
  // Or that member has only just made it, and is about to share it.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (!may_write(folder_, name)) unlinkat(folder_.get(), name, unlink_flags);
}

std::vector<std::string> Directory::names() const { return names_in(folder_); }

std::optional<FileStatus> Directory::status(const std::string& name) const {
  struct stat facts {};
  if (fstatat(folder_.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISREG(facts.st_mode)) {
    return std::nullopt;
  }
  const int64_t seconds = std::clamp<int64_t>(facts.st_mtim.tv_sec, 0, 9'000'000'000);
  return FileStatus{uint64_t(facts.st_size), seconds * 1'000'000'000 + facts.st_mtim.tv_nsec};
}

std::optional<std::string> Directory::read(const std::string& name, uint64_t limit) const {
  const Descriptor file(openat(folder_.get(), name.c_str(), O_RDONLY | inside_flags));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file && errno == ELOOP) fail(ErrorKind::file, "it is a link, and links are not followed");
  if (!file) fail_system();
  const uint64_t size = describe_trusted_file(file).st_size;
  if (size > max_file_bytes) fail_system(EFBIG);

  std::string bytes(std::min(size, limit), '\0');
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = ::read(file.get(), bytes.data() + filled, bytes.size() - filled);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system();
    if (count == 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

void Directory::write(const std::string& name, std::string_view bytes, bool durable) const {
  if (bytes.size() > max_file_bytes) fail_system(EFBIG);
  const Descriptor folder = open_temporary_folder(true);
  const auto [file, temporary] = create_temporary(folder);
  share(file);
  try {
    append_to_file(file, bytes);
    if (durable && fsync(file.get()) != 0) fail_system();
    if (renameat(folder.get(), temporary.c_str(), folder_.get(), name.c_str()) != 0) fail_system();
  } catch (...) {
    unlinkat(folder.get(), temporary.c_str(), 0);
    throw;
  }
}

bool Directory::remove(const std::string& name) const {
  if (unlinkat(folder_.get(), name.c_str(), 0) == 0) return true;
  if (errno != ENOENT) fail_system();
  return false;
}

void Directory::touch(const std::string& name) const noexcept {
  utimensat(folder_.get(), name.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

Descriptor Directory::open_shared(const std::string& name) const {
  remove_if_private(name.c_str(), 0);
  Descriptor file(
      openat(folder_.get(), name.c_str(), O_RDWR | O_CREAT | O_APPEND | inside_flags, 0644));
  if (!file) fail(ErrorKind::file, "{}: {}", name, std::generic_category().message(errno));
  describe_trusted_file(file);
  share(file);
  return file;
}

Descriptor Directory::open_temporary_folder(bool create) const {
  const auto open_folder = [&] {
    return openat(folder_.get(), temporary_folder, O_RDONLY | O_DIRECTORY | inside_flags);
  };
  if (create) remove_if_private(temporary_folder, AT_REMOVEDIR);
  int number = open_folder();
  if (number < 0 && !create) return Descriptor();
  if (number < 0 && errno == ENOENT) {
    if (mkdirat(folder_.get(), temporary_folder, 0700) != 0 && errno != EEXIST) fail_system();
    number = open_folder();
  }
  if (number < 0) {
    fail(ErrorKind::file, "{}: {}", temporary_folder, std::generic_category().message(errno));
  }
  Descriptor folder(number);
  if (describe(folder).st_mode & S_IWOTH) {
    fail(ErrorKind::file, "any user can write to {}", temporary_folder);
  }
  if (create) share(folder);
  return folder;
}

uint64_t Directory::count_temporary_files() const {
  return temporary_names_in(open_temporary_folder(false)).size();
}

uint64_t Directory::sweep_temporary_files() const {
  constexpr time_t abandoned_seconds = 3600;
  const Descriptor folder = open_temporary_folder(false);
  uint64_t removed = 0;
  for (const std::string& name : temporary_names_in(folder)) {
    const Descriptor file(openat(folder.get(), name.c_str(), O_RDONLY | inside_flags));
    if (!file) continue;
    // Age decides where the file system has no locks, or the writer is stopped for good.
    const bool abandoned = flock(file.get(), LOCK_SH | LOCK_NB) == 0 ||
                           time(nullptr) - describe(file).st_mtime > abandoned_seconds;
    if (abandoned && unlinkat(folder.get(), name.c_str(), 0) == 0) ++removed;
  }
  return removed;
}

}  // namespace embercl
