#include "plugin/hosts/onnxruntime/leftovers.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/error.hpp"

namespace embercl::ort {

void Leftovers::append(Leftovers other) {
  std::ranges::move(other.entries, std::back_inserter(entries));
  offered += other.offered;
}

std::string Leftovers::warning() const {
  if (entries.empty()) return {};
  constexpr size_t most_lines = 20;
  std::map<std::pair<std::string, std::string>, std::vector<const Entry*>> alike;
  for (const Entry& entry : entries) alike[{entry.op, entry.reason}].push_back(&entry);

  std::string text =
      sprint("{} of {} nodes stay on ONNX Runtime's CPU provider:", entries.size(), offered);
  size_t lines = 0;
  for (const auto& [key, nodes] : alike) {
    if (++lines > most_lines) return text + "\n  and others: `embercl inspect` lists them all";
    const std::string more = nodes.size() > 1 ? sprint(" and {} like it", nodes.size() - 1) : "";
    text += sprint("\n  {}{}: {}", nodes.front()->node, more, key.second);
  }
  return text;
}

}  // namespace embercl::ort
