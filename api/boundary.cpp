#include "api/boundary.h"

#include <dlfcn.h>
#include <wafersim/wafersim.h>

#include <filesystem>
#include <string>

#include "base/setting.h"
#include "base/shipped.h"
#include "session/commands.h"
#include "session/run/host_threads.h"

namespace wafersim::api {
namespace {

/// The shipped files are found from the library's place, since the program may be anywhere.
[[gnu::constructor]] void find_shipped_files() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&find_shipped_files), &library) == 0) return;
  std::error_code absent;
  const std::filesystem::path file = std::filesystem::canonical(library.dli_fname, absent);
  set_install_prefix((file.parent_path() / WAFERSIM_LIBRARY_TO_PREFIX).lexically_normal());
}

}  // namespace

void guard(const std::function<void()>& work) {
  wafersim::Result failure;
  attempt(failure, work);
  if (failure.status != Status::ok) throw Error(failure);
}

wafersim::Result answered(wafersim::Result result) {
  if (result.status == Status::bad_input || result.status == Status::internal_error) {
    throw Error(result);
  }
  return result;
}

int host_threads(int wanted) {
  if (wanted == 0) return threads_for_all_cores();
  return int(Setting::parse(std::to_string(wanted), "threads").integer(1, kMostThreads));
}

}  // namespace wafersim::api
