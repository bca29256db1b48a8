// Memory straight from the system. Unlike the heap's, it goes back as soon as it is freed.
#pragma once

#include <cstddef>
#include <memory>

namespace embercl {

struct UnmapPages {
  size_t bytes = 0;
  void operator()(std::byte* start) const;
};

using Pages = std::unique_ptr<std::byte, UnmapPages>;

// Zeroed, and aligned to a page. Null if the system refuses.
Pages map_pages(size_t bytes);
// Addresses alone, with no memory behind them. Null if the system refuses.
Pages reserve_addresses(size_t bytes);

}  // namespace embercl
