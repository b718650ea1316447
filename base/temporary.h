#pragma once

#include <cstdint>
#include <filesystem>

namespace wafersim {

/// A new file or folder under a hidden name, which goes when this does. It is locked meanwhile, so
/// that `remove_abandoned` can tell it from what a killed process has left.
class Temporary {
 public:
  enum class Kind : uint8_t { file, folder };

  /// Throws std::system_error.
  Temporary(Kind kind, const std::filesystem::path& parent);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::filesystem::path& path() const { return path_; }
  /// A file's is open for writing.
  int descriptor() const { return descriptor_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Removes from a folder this user's temporaries whose processes have ended.
void remove_abandoned(const std::filesystem::path& folder);

}  // namespace wafersim
