#pragma once

#include <filesystem>
#include <string>

#include "session/result/result.h"

namespace wafersim {

inline constexpr char kValidationFile[] = "validation.json";

/// Writes the folder's report.html, for the run, the study or the validation that was stored there
/// last, and gives its path. Missing or damaged files are an InputError.
std::filesystem::path write_report(const std::filesystem::path& folder);

/// Does that, and gives what `wafersim report` prints.
std::string report_command(const std::filesystem::path& folder, bool json);

/// Stores a result's `plots` and its page beside it, if it was stored itself, and names them in it.
/// A failure is only a warning, since the run has been done.
void add_report(Result& result);

}  // namespace wafersim
