#pragma once

#include <filesystem>
#include <memory>

namespace wafersim {

/// Keeps other processes that ask for it out of a folder, on any machine that shares it. The kernel
/// frees the lock of a killed process. A file system without locks gives no protection.
class FolderLock {
 public:
  /// Null if another process has it; within one, all share it. Prepares the folder for writing,
  /// or throws an InputError.
  static std::shared_ptr<FolderLock> try_to_take(const std::filesystem::path& folder);

  FolderLock(std::filesystem::path file, int descriptor);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// A forked process has a copy of this object, but not the lock.
  bool is_held() const;

 private:
  std::filesystem::path file_;
  int descriptor_;
  int process_;
};

}  // namespace wafersim
