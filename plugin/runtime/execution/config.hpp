// The config keys. One table gives each its option, flag and environment variable.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "cache/store.hpp"
#include "kernel_selector/devices/target.hpp"

namespace embercl {

// Which kernels a load builds: those of the first shapes, or those of all.
enum class Prepare { first, all };

// Of a model that is split with a host: those that save more than their copies cost, or all.
enum class TakenPartitions { worthwhile, all };

struct Config {
  std::string cache_dir;
  CacheMode cache_mode = CacheMode::read_write;
  uint64_t cache_max_size = uint64_t{1} << 30;
  std::vector<std::string> cache_seed_dirs;
  std::string device;
  Precision precision = Precision::f32;
  Prepare prepare = Prepare::first;
  bool vendor_paths = true;
  LogLevel log_level = LogLevel::warning;
  TakenPartitions partitions = TakenPartitions::worthwhile;

  CacheSettings cache() const { return {cache_dir, cache_mode, cache_max_size, cache_seed_dirs}; }
};

struct ConfigKey {
  std::string_view name;
  std::string_view values;  // What it accepts, such as "f32|f16" or "DIR".
  std::string_view meaning;
  void (*set)(Config&, std::string_view value);
  std::string (*get)(const Config&);

  std::string flag() const;      // Such as "--cache-dir".
  std::string variable() const;  // Such as "EMBERCL_CACHE_DIR".
};

std::span<const ConfigKey> config_keys();

// Takes the name in any letter case. Throws, listing the keys, when there is no such key.
const ConfigKey& find_config_key(std::string_view name);

// Throws, saying what is expected, unless the key takes this value.
void check_option(const ConfigKey& key, std::string_view value);

using Options = std::vector<std::pair<std::string, std::string>>;

// Each key has its last value in `options`, else its variable's, else its default. Throws on an
// unknown key or a bad value.
Config parse_config(const Options& options = {});

}  // namespace embercl
