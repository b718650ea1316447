#pragma once

#include <filesystem>
#include <memory>

#include "base/folder_lock.h"

namespace wafersim {

/// A study's folder, kept from other sweeps for as long as this lives.
class StudyFolder {
 public:
  /// Makes it, waits for any other sweep there to end, and clears away what a killed one has left.
  explicit StudyFolder(std::filesystem::path folder);
  StudyFolder(const StudyFolder&) = delete;
  StudyFolder& operator=(const StudyFolder&) = delete;
  ~StudyFolder();

  const std::filesystem::path& path() const { return folder_; }
  std::filesystem::path scratch() const { return folder_ / ".running"; }

 private:
  std::filesystem::path folder_;
  std::shared_ptr<FolderLock> lock_;
};

}  // namespace wafersim
