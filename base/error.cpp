#include "base/error.h"

#include <fmt/core.h>

#include <filesystem>

namespace wafersim {
namespace {

std::string locate(const Origin& origin, std::string_view cause) {
  if (origin.source.empty()) return std::string(cause);
  if (origin.line == 0) return fmt::format("{}: {}", origin.source, cause);
  return fmt::format("{}:{}: {}", origin.source, origin.line, cause);
}

}  // namespace

InputError::InputError(const Origin& origin, std::string_view cause, std::string_view fix)
    : std::runtime_error(fmt::format("{}\n  fix: {}", locate(origin, cause), fix)),
      problem_(locate(origin, cause)),
      fix_(fix) {}

InternalError::InternalError(std::string_view what, std::source_location where)
    : std::logic_error(fmt::format("internal error at {}:{}: {}",
                                   std::filesystem::path(where.file_name()).filename().string(),
                                   where.line(), what)) {}

}  // namespace wafersim
