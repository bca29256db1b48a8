// Text for people. Names come from models, so nothing reaches a terminal without `printable`.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "base/log.hpp"

namespace embercl::command {

void print_line(std::string_view text = {});

// A line on standard error, after the command's name.
void print_message(LogLevel level, std::string_view message);

// Replaces the last line of progress, or just removes it. Silent unless standard error is a
// terminal.
void show_progress(std::string_view text);
void clear_progress();

std::string duration_text(double seconds);  // Such as "1.25 ms".
std::string size_text(double bytes);        // Such as "97.5 MiB".
std::string count_text(size_t count, std::string_view noun, std::string_view ending = "s");

// Columns as wide as their cells.
class Table {
 public:
  // One character a column: '<' aligns it to the left, and '>' to the right.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  void add(const std::vector<std::string>& cells);
  void print(std::string_view indent = {}) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace embercl::command
