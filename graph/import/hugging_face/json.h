#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace wafersim {

/// Throws the InputError for a file of a model's folder that no program would have written so.
[[noreturn]] void refuse_damaged(const std::filesystem::path& file, std::string_view cause);

/// Anything but a JSON object of a modest depth is an InputError.
nlohmann::json parse_json_object(std::string_view text, const std::filesystem::path& file);

}  // namespace wafersim
