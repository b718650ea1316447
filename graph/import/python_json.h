#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace wafersim {

inline constexpr int kMostJsonDepth = 128;

/// Reads what Python's `json` writes: `Infinity` becomes 1e308, and `NaN` that text. Anything
/// faulty or nested too deeply is an InputError with this `fix`.
nlohmann::json parse_python_json(std::string_view text, const std::filesystem::path& file,
                                 std::string_view fix);

}  // namespace wafersim
