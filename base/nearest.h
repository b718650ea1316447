#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace wafersim {

/// Whether `word` is `name` but for a slip or two of the fingers.
bool misspells(std::string_view word, std::string_view name);

/// The name that `word` most likely misspells or abbreviates; nothing if none is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> names);

/// The fix for a word that is not among `names`: the nearest of them, or else a list.
std::string suggest(std::string_view word, std::span<const std::string_view> names);
std::string suggest(std::string_view word, std::span<const std::string> names);

}  // namespace wafersim
