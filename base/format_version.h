#pragma once

#include <cstdint>
#include <filesystem>

namespace wafersim {

/// Refuses a stored file whose format version is not from 1 to the `newest` that is known.
void require_known_version(const std::filesystem::path& file, int64_t version, int newest);

}  // namespace wafersim
