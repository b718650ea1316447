#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

// What a page's scripts are given, made from stored files. Its `kind` says which page to draw.

namespace wafersim {

/// Unlike Json, this finds a key quickly however many there are.
using PageData = nlohmann::json;

/// Each takes the folder's result.json, study.json or validation.json.
PageData read_run_page(const std::filesystem::path& file);
PageData read_study_page(const std::filesystem::path& file);
PageData read_validation_page(const std::filesystem::path& file);

/// An object with this format version and this key. Anything else is an InputError.
PageData read_stored_json(const std::filesystem::path& file, int version, const char* key);

/// A number to the six digits that a page has use for.
double shortened(double number);

}  // namespace wafersim
