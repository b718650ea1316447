#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.h"

namespace wafersim {

/// The computer's memory, or the share of it that a container or a Slurm job gives this process.
/// `root` has the folders `proc` and `sys`.
double host_memory_bytes(const std::filesystem::path& root = "/");

/// Refuses at once what the kernel would grant, and later kill the process for. `what` is the
/// subject of "would take".
void require_host_memory(double bytes, const Origin& origin, std::string_view what,
                         std::string_view fix);

}  // namespace wafersim
