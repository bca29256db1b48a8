#include "cache/store.hpp"

#include "base/error.hpp"
#include "cache/claim.hpp"
#include "cache/directory.hpp"
#include "cache/entry.hpp"
#include "cache/eviction.hpp"

namespace embercl {
namespace {

bool mode_writes(CacheMode mode) {
  return mode == CacheMode::read_write || mode == CacheMode::refresh;
}

void check_side_file_name(const std::string& name) {
  if (!name.ends_with(".json") || name.find_first_of({'/', '\0'}) != std::string::npos) {
    fail(ErrorKind::internal, "\"{}\" is not a plain file name that ends in .json", name);
  }
}

}  // namespace

Store::Store(CacheSettings settings, Log log)
    : settings_(std::move(settings)), log_(std::move(log)) {
  if (!settings_.dir.empty()) {
    try {
      if (auto directory = Directory::open(settings_.dir, mode_writes(settings_.mode))) {
        own_ = directories_.emplace_back(std::move(directory)).get();
      }
    } catch (const Error& error) {
      warn_once(sprint("going on without the cache directory {}: {}", settings_.dir, error.what()));
    }
  }
  for (const std::string& path : settings_.seed_dirs) {
    try {
      if (auto directory = Directory::open(path, false)) {
        directories_.push_back(std::move(directory));
      } else {
        log_.info("the cache seed directory {} does not exist", path);
      }
    } catch (const Error& error) {
      log_.warning("going on without the cache seed directory {}: {}", path, error.what());
    }
  }
}

Store::~Store() = default;

bool Store::writable() const { return own_ != nullptr && mode_writes(settings_.mode); }

void Store::warn_once(std::string_view message) const {
  log_.write(warned_.exchange(true) ? LogLevel::debug : LogLevel::warning, message);
}

Lookup Store::get(const Digest& key) const {
  const std::string name = entry_file_name(key);
  Lookup lookup;
  for (const auto& directory : directories_) {
    std::string fault;
    try {
      std::optional<std::string> file = directory->read(name);
      if (!file) continue;
      const DecodedEntry entry = decode_entry(key, *file);
      if (entry.fault.empty()) {
        file->erase(0, file->size() - entry.payload.size());
        return {.bytes = std::move(file)};
      }
      fault = entry.fault;
      if (directory.get() == own_) remove(key);
    } catch (const std::exception& error) {
      fault = error.what();
    }
    if (lookup.fault.empty()) {
      lookup.fault = sprint("{}/{} is unusable: {}", directory->path(), name, fault);
    }
  }
  return lookup;
}

void Store::mark_used(const Digest& key) const {
  if (writable()) own_->touch(entry_file_name(key));
}

bool Store::put(const Digest& key, const EntryLabel& label, std::string_view bytes) {
  if (!writable()) return false;
  try {
    const std::string file = encode_entry(key, label, bytes);
    const uint64_t blocks = disk_blocks(file.size());
    if (blocks > settings_.max_bytes / disk_block_bytes) {
      fail(ErrorKind::file, "an entry of {} bytes does not fit in cache_max_size, {} bytes",
           file.size(), settings_.max_bytes);
    }
    if (!swept_.exchange(true)) own_->sweep_temporary_files();

    const std::string name = entry_file_name(key);
    const std::optional<FileStatus> old = own_->status(name);
    const uint64_t replaced = old ? disk_blocks(old->bytes) : 0;
    Usage usage(*own_);
    if (blocks > replaced) usage.add(blocks - replaced);
    own_->write(name, file);
    usage.enforce(settings_.max_bytes, key);
    return true;
  } catch (const std::exception& error) {
    warn_once(sprint("cannot write to the cache directory {}, so the next start builds again: {}",
                     settings_.dir, error.what()));
    return false;
  }
}

void Store::remove(const Digest& key) const {
  try {
    if (writable()) own_->remove(entry_file_name(key));
  } catch (const Error& error) {
    log_.debug("cannot remove cache entry {}: {}", key.hex(), error.what());
  }
}

std::unique_ptr<Claim> Store::new_claim() const {
  try {
    if (writable()) return std::make_unique<Claim>(own_->open_shared("embercl-v1.locks"));
  } catch (const Error& error) {
    log_.debug("builds are not shared through {}: {}", settings_.dir, error.what());
  }
  return std::make_unique<Claim>(Descriptor());
}

std::optional<std::string> Store::read_side_file(const std::string& name) const {
  check_side_file_name(name);
  for (const auto& directory : directories_) {
    try {
      if (std::optional<std::string> bytes = directory->read(name)) return bytes;
    } catch (const Error& error) {
      log_.warning("ignoring {}/{}: {}", directory->path(), name, error.what());
    }
  }
  return std::nullopt;
}

void Store::write_side_file(const std::string& name, std::string_view bytes) {
  check_side_file_name(name);
  if (!writable()) {
    fail(ErrorKind::file,
         "cannot write {}: it needs a usable cache_dir, and a cache_mode of read_write or refresh",
         name);
  }
  try {
    own_->write(name, bytes, /*durable=*/true);
  } catch (const Error& error) {
    fail(ErrorKind::file, "cannot write {}/{}: {}", settings_.dir, name, error.what());
  }
}

}  // namespace embercl
