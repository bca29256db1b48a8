#include "tools/command/terminal.hpp"

#include <algorithm>
#include <cstdio>

#include "base/os/terminal.hpp"
#include "base/text.hpp"

namespace embercl::command {
namespace {

void write_text(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
}

// Counts the characters of UTF-8 text.
size_t text_width(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print_line(std::string_view text) { write_text(stdout, printable(text) + '\n'); }

void print_message(LogLevel level, std::string_view message) {
  clear_progress();
  Log(LogLevel::debug).write(level, message);
}

void show_progress(std::string_view text) {
  if (standard_error_is_terminal()) write_text(stderr, sprint("\r\x1b[K{}", printable(text)));
}

void clear_progress() { show_progress(""); }

std::string duration_text(double seconds) {
  if (seconds >= 1) return sprint("{:.2f} s", seconds);
  if (seconds >= 1e-3) return sprint("{:.{}f} ms", seconds * 1e3, seconds >= 0.1 ? 0 : 2);
  return sprint("{:.1f} us", seconds * 1e6);
}

std::string size_text(double bytes) {
  if (bytes < 0x1p10) return sprint("{:.0f} B", bytes);
  if (bytes < 0x1p20) return sprint("{:.1f} KiB", bytes / 0x1p10);
  if (bytes < 0x1p30) return sprint("{:.1f} MiB", bytes / 0x1p20);
  return sprint("{:.1f} GiB", bytes / 0x1p30);
}

std::string count_text(size_t count, std::string_view noun, std::string_view ending) {
  return sprint("{} {}{}", count, noun, count == 1 ? "" : ending);
}

void Table::add(const std::vector<std::string>& cells) {
  std::vector<std::string>& row = rows_.emplace_back();
  for (const std::string& cell : cells) row.push_back(printable(cell));
  row.resize(alignment_.size());
}

void Table::print(std::string_view indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], text_width(row[column]));
    }
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t column = 0; column < widths.size(); ++column) {
      const std::string padding(widths[column] - text_width(row[column]), ' ');
      line += alignment_[column] == '<' ? row[column] + padding : padding + row[column];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(line);
  }
}

}  // namespace embercl::command
