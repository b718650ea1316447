#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "cli/study/point.h"

namespace wafersim {

/// Nothing if the text is damaged, or of another format version.
std::optional<PointOutcome> parse_outcome(std::string_view text);

/// The outcomes in a study's folder: a small file for each fingerprint, written whole or not at
/// all. Any number of processes, on any number of machines, may therefore add to it.
class PointStore {
 public:
  explicit PointStore(const std::filesystem::path& study_folder)
      : folder_(study_folder / "points") {}

  std::optional<PointOutcome> find(const std::string& fingerprint) const;
  bool has(const std::string& fingerprint) const { return exists(file_of(fingerprint)); }
  bool has_final(const std::string& fingerprint) const;

  void put(const std::string& fingerprint, const PointOutcome& outcome) const;
  void forget(const std::string& fingerprint) const { remove(file_of(fingerprint)); }

  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path file_of(const std::string& fingerprint) const {
    return folder_ / (fingerprint + ".json");
  }

  std::filesystem::path folder_;
};

}  // namespace wafersim
