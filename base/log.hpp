// Messages for the user, filtered by level.
#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace embercl {

enum class LogLevel { error, warning, info, debug };

class Log {
 public:
  // May be called from any thread, for as long as a copy of the Log lives.
  using Sink = std::function<void(LogLevel, std::string_view)>;

  // Without a sink, messages go to standard error, with control characters spelled out.
  explicit Log(LogLevel level = LogLevel::warning, Sink sink = {})
      : level_(level), sink_(std::move(sink)) {}

  bool enabled(LogLevel level) const { return level <= level_; }
  void write(LogLevel level, std::string_view message) const;

  template <class... Args>
  void warning(fmt::format_string<const Args&...> pattern, const Args&... arguments) const {
    if (enabled(LogLevel::warning)) write(LogLevel::warning, sprint(pattern, arguments...));
  }
  template <class... Args>
  void info(fmt::format_string<const Args&...> pattern, const Args&... arguments) const {
    if (enabled(LogLevel::info)) write(LogLevel::info, sprint(pattern, arguments...));
  }
  template <class... Args>
  void debug(fmt::format_string<const Args&...> pattern, const Args&... arguments) const {
    if (enabled(LogLevel::debug)) write(LogLevel::debug, sprint(pattern, arguments...));
  }

 private:
  LogLevel level_;
  Sink sink_;
};

}  // namespace embercl
