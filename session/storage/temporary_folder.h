#pragma once

#include <filesystem>
#include <optional>

#include "base/temporary.h"

namespace wafersim {

/// A new folder under TMPDIR, which goes with all that it holds when this does. What a killed
/// process has left goes when the next is made.
class TemporaryFolder {
 public:
  TemporaryFolder();

  const std::filesystem::path& path() const { return folder_->path(); }

 private:
  std::optional<Temporary> folder_;
};

}  // namespace wafersim
