#include "plugin/hosts/onnxruntime/session_report.hpp"

#include "base/os/user_files.hpp"
#include "base/text.hpp"

namespace embercl::ort {

void SessionReport::write() const {
  if (path_.empty()) return;
  std::vector<std::string> entries;
  entries.reserve(partitions_.size());
  for (const ModelStatistics& partition : partitions_) {
    entries.push_back(sprint(R"({{"plans": {}, "parts": {}, "unplanned_parts": {}, )"
                             R"("search_stopped_early": {}, )"
                             R"("programs": {{"built": {}, "loaded": {}, "shared": {}}}}})",
                             partition.plans, partition.parts, partition.unplanned_parts,
                             partition.search_stopped_early, partition.programs_built,
                             partition.programs_loaded, partition.programs_shared));
  }
  write_file(path_, {R"({"version": 1, "partitions": [)", join(entries), "]}\n"});
}

}  // namespace embercl::ort
