#include "base/host_memory.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "base/units.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// A control group is bound by each one above it. One without a limit has no file, or "max" in it.
double limit_of_group(const fs::path& top, const fs::path& group, const char* file) {
  double limit = 0;
  if (!(std::ifstream(top / group / file) >> limit))
    limit = std::numeric_limits<double>::infinity();
  return group.empty() ? limit : std::min(limit, limit_of_group(top, group.parent_path(), file));
}

}  // namespace

double host_memory_bytes(const fs::path& root) {
  double bytes = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGESIZE));
  const fs::path top = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is number:controllers:path, and version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const fs::path group = fs::path(path).relative_path();
    if (controllers.empty()) {
      bytes = std::min(bytes, limit_of_group(top, group, "memory.max"));
    } else if (controllers == "memory") {
      bytes = std::min(bytes, limit_of_group(top / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

void require_host_memory(double bytes, const Origin& origin, std::string_view what,
                         std::string_view fix) {
  static const double present = host_memory_bytes();
  if (bytes <= present) return;
  throw InputError(origin,
                   fmt::format("{} would take {} of memory, and this computer gives wafersim {}",
                               what, format_bytes(bytes), format_bytes(present)),
                   fix);
}

}  // namespace wafersim
