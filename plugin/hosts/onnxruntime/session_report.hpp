// What a session's partitions built and planned. The host has no call by which to ask a provider,
// so `embercl warm --host onnxruntime` reads it from a file.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plugin/runtime/execution/model.hpp"

namespace embercl::ort {

// The session config entry that names the file.
inline constexpr const char* report_file_entry = "embercl.report_file";

class SessionReport {
 public:
  // With an empty path, nothing is written.
  explicit SessionReport(std::string path) : path_(std::move(path)) {}

  void add(const ModelStatistics& partition) { partitions_.push_back(partition); }
  void write() const;

 private:
  std::string path_;
  std::vector<ModelStatistics> partitions_;
};

}  // namespace embercl::ort
