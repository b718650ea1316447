#include "sim/program_file.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/error.h"
#include "base/files.h"
#include "base/sha256.h"
#include "sim/binary.h"

namespace wafersim {
namespace {

constexpr int64_t kMostFileBytes = int64_t{1} << 30;

/// A line of text that says what the rest of the file is, and vouches for it.
std::string first_line(const std::string& fingerprint, std::string_view rest) {
  return fmt::format("wafersim program, format_version {}, fingerprint {}, sha256 {}\n",
                     kProgramFormatVersion, fingerprint, Sha256().add(rest).hex());
}

}  // namespace

void save_program(const Program& program, const std::string& fingerprint,
                  const std::filesystem::path& file) {
  const std::string rest = binary::bytes_of(program);
  write_file(file, first_line(fingerprint, rest) + rest);
}

std::optional<Program> load_program(const std::filesystem::path& file,
                                    const std::string& fingerprint) {
  try {
    const std::string bytes = read_file(file, kMostFileBytes);
    const std::string_view rest = std::string_view(bytes).substr(bytes.find('\n') + 1);
    if (!bytes.starts_with(first_line(fingerprint, rest))) return std::nullopt;
    Program program;
    binary::Reader read(rest);
    read(program);
    if (!read.at_end()) return std::nullopt;
    return program;
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

std::string serialize(const Dataflow& dataflow) { return binary::bytes_of(dataflow); }

}  // namespace wafersim
