#include "mapping/storage/program_file.h"

#include <fmt/core.h>

#include <charconv>
#include <set>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/format_version.h"
#include "base/sha256.h"
#include "mapping/storage/fields.h"

namespace wafersim {
namespace {

constexpr int kProgramFormatVersion = 1;
constexpr int64_t kMostFileBytes = int64_t{1} << 30;
/// Every version of the format starts with this and its number.
constexpr std::string_view kOpening = "wafersim compiled program, format_version ";

/// Says what the rest of the file is, and vouches for it.
std::string first_line(int64_t version, std::string_view rest) {
  return fmt::format("{}{}, sha256 {}\n", kOpening, version, Sha256().add(rest).hex());
}

std::set<std::string> other_than_zero(const std::string& settings) {
  std::set<std::string> lines;
  std::istringstream text(settings);
  for (std::string line; std::getline(text, line);) {
    if (!line.ends_with(": 0") && !line.ends_with(": false")) lines.insert(line);
  }
  return lines;
}

std::string bytes_if_readable(const std::filesystem::path& file) {
  try {
    return read_file(file, kMostFileBytes);
  } catch (const InputError&) {
    return {};
  }
}

std::optional<Program> decode_program(std::string_view bytes, const ProgramSource& source,
                                      const std::filesystem::path& file) {
  try {
    named::Reader read(bytes);
    std::string settings;
    read(settings);
    if (other_than_zero(settings) != other_than_zero(source.settings)) return std::nullopt;
    Graph graph;
    read(graph);
    if (binary::bytes_of(graph) != binary::bytes_of(source.graph)) return std::nullopt;
    Program program;
    read(program);
    if (!read.at_end()) return std::nullopt;
    return program;
  } catch (const named::UnknownName& name) {
    throw InputError({file},
                     fmt::format("has '{}', which this wafersim does not know", name.what()),
                     "use the newer wafersim that wrote it, or another run.compile_dir");
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace

void save_program(const Program& program, const ProgramSource& source,
                  const std::filesystem::path& file) {
  named::Writer write;
  write(source.settings);
  write(source.graph);
  write(program);
  const std::string rest = std::move(write).take();
  prepare_place_for(file);
  write_file(file, first_line(kProgramFormatVersion, rest) + rest);
}

std::optional<Program> load_program(const std::filesystem::path& file,
                                    const ProgramSource& source) {
  const std::string bytes = bytes_if_readable(file);
  if (!bytes.starts_with(kOpening)) return std::nullopt;
  int64_t version = 0;
  std::from_chars(bytes.data() + kOpening.size(), bytes.data() + bytes.size(), version);
  if (version < 1) return std::nullopt;
  require_known_version(file, version, kProgramFormatVersion);
  const std::string_view rest = std::string_view(bytes).substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line(version, rest))) return std::nullopt;
  return decode_program(rest, source, file);
}

}  // namespace wafersim
