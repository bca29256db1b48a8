#include "kernel_selector/families/menu.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace embercl {
namespace {

constexpr std::string_view size_mark = "{}";
constexpr double tuning_reach = 2;

struct TunedEntry {
  Shape sizes;  // None where it stands for every problem.
  size_t variant;
};

// The sizes with which the pattern gives the text.
std::optional<Shape> sizes_in(std::string_view text, std::string_view pattern) {
  Shape sizes;
  for (size_t mark = 0; (mark = pattern.find(size_mark)) != std::string_view::npos;) {
    if (!text.starts_with(pattern.substr(0, mark))) return std::nullopt;
    const auto [end, error] =
        std::from_chars(text.data() + mark, text.data() + text.size(), sizes.emplace_back());
    if (error != std::errc() || sizes.back() <= 0) return std::nullopt;
    text.remove_prefix(end - text.data());
    pattern.remove_prefix(mark + size_mark.size());
  }
  return text == pattern ? std::optional(sizes) : std::nullopt;
}

std::vector<TunedEntry> tuned_entries(const Menu& menu, const Extents& sizes,
                                      const TuningTable& tuning) {
  std::vector<TunedEntry> entries;
  const auto add = [&](Shape tuned, const std::string& name) {
    const auto named = std::ranges::find(menu.variants, name, &Menu::Variant::name);
    if (named != menu.variants.end())
      entries.push_back({std::move(tuned), size_t(named - menu.variants.begin())});
  };
  const auto may_be = [](int64_t tuned, Extent size) {
    return size.fixed().value_or(tuned) == tuned;
  };
  for (const std::string& problem : {menu.problem, menu.wider_problem}) {
    if (problem.empty()) continue;
    const std::string start = problem.substr(0, problem.find(size_mark));
    for (auto entry = tuning.lower_bound(start);
         entry != tuning.end() && entry->first.starts_with(start); ++entry) {
      std::optional<Shape> tuned = sizes_in(entry->first, problem);
      if (tuned && std::ranges::equal(*tuned, sizes, may_be)) add(std::move(*tuned), entry->second);
    }
  }
  if (const auto any = tuning.find("*"); any != tuning.end()) add({}, any->second);
  return entries;
}

// Nothing where the entry is out of reach.
std::optional<double> distance_to(const TunedEntry& entry, const Menu& menu,
                                  std::span<const int64_t> sizes) {
  if (entry.sizes.empty()) return HUGE_VAL;
  double distance = 1;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto [low, high] = std::minmax(sizes[i], entry.sizes[i]);
    const double ratio = double(high) / double(low);
    if (ratio > tuning_reach && i != menu.indifferent_size) return std::nullopt;
    distance *= ratio;
  }
  return distance;
}

size_t variant_at(const Menu& menu, std::span<const TunedEntry> entries,
                  std::span<const int64_t> sizes) {
  std::optional<std::pair<double, size_t>> nearest;
  for (const TunedEntry& entry : entries) {
    const std::optional<double> distance = distance_to(entry, menu, sizes);
    if (distance && (!nearest || *distance < nearest->first) && menu.cost(entry.variant, sizes))
      nearest = {*distance, entry.variant};
  }
  return nearest ? nearest->second : menu.default_at(sizes);
}

}  // namespace

std::string Menu::problem_at(std::span<const int64_t> sizes) const {
  std::string text = problem;
  for (const int64_t size : sizes)
    text.replace(text.find(size_mark), size_mark.size(), std::to_string(size));
  return text;
}

size_t Menu::default_at(std::span<const int64_t> sizes) const {
  size_t best = 0;
  std::optional<double> least;
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::optional<double> own = variants[i].is_default ? cost(i, sizes) : std::nullopt;
    if (!own || (least && *own >= *least)) continue;
    best = i;
    least = own;
  }
  return best;
}

std::vector<std::string> Menu::candidates_at(std::span<const int64_t> sizes) const {
  const size_t first = default_at(sizes);
  std::vector<std::string> names{variants[first].name};
  for (size_t i = 0; i < variants.size(); ++i) {
    if (i != first && cost(i, sizes)) names.push_back(variants[i].name);
  }
  return names;
}

Extent Choice::pick(const std::function<int64_t(size_t)>& value) const {
  if (const std::optional<int64_t> index = variant.fixed()) return value(*index);
  Shape table(is_possible.size());
  Shape possible;
  for (size_t i = 0; i < table.size(); ++i) {
    if (is_possible[i]) possible.push_back(table[i] = value(i));
  }
  if (std::ranges::count(possible, possible.front()) == std::ssize(possible))
    return possible.front();
  std::string name = "pick ";
  name.append(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(int64_t));
  return computed(name, std::array{variant},
                  [table](std::span<const int64_t> in) { return table[in[0]]; });
}

Choice choose(Menu menu, Extents sizes, const TuningTable& tuning) {
  const std::vector<TunedEntry> entries = tuned_entries(menu, sizes, tuning);
  Choice choice{std::make_shared<const Menu>(std::move(menu)), std::move(sizes)};
  std::string name = "choose " + choice.menu->problem;
  for (const Menu::Variant& variant : choice.menu->variants) {
    name.append(variant.is_default ? " *" : " ").append(variant.name);
    choice.is_possible.push_back(variant.is_default);
  }
  for (const TunedEntry& entry : entries) choice.is_possible[entry.variant] = true;
  choice.variant = choice.is_possible.size() == 1
                       ? 0
                       : computed(name, choice.sizes,
                                  [menu = choice.menu, entries](std::span<const int64_t> at) {
                                    return int64_t(variant_at(*menu, entries, at));
                                  });
  if (const std::optional<int64_t> index = choice.variant.fixed()) {
    choice.is_possible.assign(choice.is_possible.size(), false);
    choice.is_possible[*index] = true;
  }
  return choice;
}

}  // namespace embercl
