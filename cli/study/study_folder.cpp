#include "cli/study/study_folder.h"

#include <fmt/core.h>

#include <chrono>
#include <iostream>
#include <system_error>
#include <thread>
#include <utility>

#include "base/temporary.h"
#include "cli/study/finished_study.h"
#include "cli/study/point_store.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

constexpr std::chrono::milliseconds kBetweenTriesForFolder{100};

}  // namespace

StudyFolder::StudyFolder(std::filesystem::path folder)
    : folder_(std::move(folder)), lock_(FolderLock::try_to_take(folder_)) {
  if (!lock_)
    std::cerr << fmt::format("waiting for another sweep or run in {} to end\n", folder_.string());
  while (!lock_) {
    std::this_thread::sleep_for(kBetweenTriesForFolder);
    lock_ = FolderLock::try_to_take(folder_);
  }
  refuse_to_replace_newer(folder_ / kStudyFile, kStudyFormatVersion);
  std::error_code ignored;
  remove_all(scratch(), ignored);
  remove_abandoned(PointStore(folder_).folder());
}

StudyFolder::~StudyFolder() {
  std::error_code ignored;
  remove_all(scratch(), ignored);
}

}  // namespace wafersim
