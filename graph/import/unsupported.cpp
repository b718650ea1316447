#include "graph/import/unsupported.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace wafersim {

void Unsupported::add(const std::string& what, std::string where) {
  places_[what].push_back(std::move(where));
}

std::vector<std::string> Unsupported::lines() const {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> lines;
  for (const auto& [what, places] : places_) {
    const auto named = std::span(places).first(std::min(places.size(), kMostNamed));
    lines.push_back(fmt::format("{}: {}", what, fmt::join(named, ", ")));
    if (named.size() < places.size()) {
      lines.back() += fmt::format(" and {} more", places.size() - named.size());
    }
  }
  return lines;
}

InputError Unsupported::refusal(const std::filesystem::path& file, std::string_view fix) const {
  return {{file},
          fmt::format("has what wafersim cannot translate:\n    {}", fmt::join(lines(), "\n    ")),
          fix};
}

void Unsupported::refuse_any(const std::filesystem::path& file, std::string_view fix) const {
  if (!empty()) throw refusal(file, fix);
}

}  // namespace wafersim
