#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "graph/graph.h"
#include "sim/program.h"

namespace wafersim {

/// What a program is compiled from. Its file holds this whole and not as a digest, which a later
/// release could not work out again.
struct ProgramSource {
  const Graph& graph;
  /// Of the chip and the mapping, as lines "key: value". One that a file lacks counts as 0, so a
  /// setting that a later release adds does not set older programs aside.
  std::string settings;
};

/// As write_file does.
void save_program(const Program& program, const ProgramSource& source,
                  const std::filesystem::path& file);

/// Nothing if the file is missing, damaged or of another source: it can be compiled again. One of a
/// newer format is an InputError, so that it is not replaced.
std::optional<Program> load_program(const std::filesystem::path& file, const ProgramSource& source);

}  // namespace wafersim
