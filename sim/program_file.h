#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "sim/program.h"

namespace wafersim {

inline constexpr int kProgramFormatVersion = 7;

/// Stores a program whole or not at all, under a fingerprint of what it was compiled from.
void save_program(const Program& program, const std::string& fingerprint,
                  const std::filesystem::path& file);

/// Nothing if the file is missing, damaged or of another fingerprint or version: a program can
/// always be compiled again.
std::optional<Program> load_program(const std::filesystem::path& file,
                                    const std::string& fingerprint);

/// Equal dataflows give equal bytes.
std::string serialize(const Dataflow& dataflow);

}  // namespace wafersim
