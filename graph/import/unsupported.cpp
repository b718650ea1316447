#include "graph/import/unsupported.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"

namespace wafersim {

void Unsupported::add(const std::string& what, std::string where) {
  places_[what].push_back(std::move(where));
}

void Unsupported::refuse_any(const std::filesystem::path& file, std::string_view fix) const {
  constexpr size_t kMostNamed = 3;
  if (empty()) return;
  std::string cause = "has what wafersim cannot translate:";
  for (const auto& [what, places] : places_) {
    const auto named = std::span(places).first(std::min(places.size(), kMostNamed));
    cause += fmt::format("\n    {}: {}", what, fmt::join(named, ", "));
    if (named.size() < places.size()) {
      cause += fmt::format(" and {} more", places.size() - named.size());
    }
  }
  throw InputError({file}, cause, fix);
}

}  // namespace wafersim
