#include "kernel_selector/writer/kernel_recipe.hpp"

#include <algorithm>
#include <set>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "cl_kernels/sources.hpp"

namespace embercl {
namespace {

// Gives each word of OpenCL C without comments, and each other character but white space.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n\\")));
    const auto is_in_word = [](char c) {
      return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
    };
    const size_t length = std::ranges::find_if_not(rest_, is_in_word) - rest_.begin();
    const std::string_view token = rest_.substr(0, std::max<size_t>(length, 1));
    rest_.remove_prefix(token.size());
    return token;
  }

  // The token before the next `end` that is not in braces.
  std::string_view last_before(std::string_view end) {
    std::string_view last;
    int depth = 0;
    for (std::string_view token; !(token = next()).empty() && (depth > 0 || token != end);) {
      depth += token == "{" ? 1 : token == "}" ? -1 : 0;
      last = token;
    }
    return last;
  }

 private:
  std::string_view rest_;
};

// Gives the text's functions and types the suffix and undefines its macros after it, so that
// kernels can share a program.
std::string isolate(std::string_view text, std::string_view suffix) {
  std::set<std::string_view> macros;
  std::set<std::string_view> names;
  Tokens tokens(text);
  for (std::string_view token; !(token = tokens.next()).empty();) {
    if (token == "#" && tokens.next() == "define") macros.insert(tokens.next());
    if (token == "INLINE") names.insert(tokens.last_before("("));
    if (token == "typedef") names.insert(tokens.last_before(";"));
  }
  std::string isolated;
  for (const std::string_view name : names)
    isolated += sprint("#define {0} {0}_{1}\n", name, suffix);
  isolated += text;
  macros.merge(names);
  for (const std::string_view name : macros) isolated += sprint("#undef {}\n", name);
  return isolated;
}

}  // namespace

KernelSource write_kernel(const KernelRecipe& recipe) {
  std::string text;
  for (const auto& [is_file, part] : recipe.parts) text += is_file ? cl_source(part) : part;
  const std::string suffix = digest_fields({text, recipe.options}).hex().substr(0, 24);
  const std::string name = sprint("{}_{}", recipe.family, suffix);
  return {name, isolate(sprint("#define KERNEL_NAME {}\n{}", name, text), suffix), recipe.options,
          recipe.dialect, recipe.small};
}

}  // namespace embercl
