#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "base/sha256.h"
#include "cli/study/study.h"

namespace wafersim {

/// Names a point by all that its result depends on: this program and its chips, the workload with
/// every setting, the files that those name, and the area that is held. How the study arrives at
/// the point is no part of it, so an edited study finds the points that are still the same.
class Fingerprints {
 public:
  explicit Fingerprints(const Study& study);

  std::string of(size_t point);

  /// Whether a file that some fingerprint took in is no longer as it was.
  bool files_changed() const;

 private:
  using Stamp = std::pair<std::uintmax_t, std::filesystem::file_time_type>;

  struct KnownFile {
    Stamp stamp;
    std::string digest;
  };

  static Stamp stamp_of(const std::filesystem::path& file);
  void add_named_files(const Setting& value, std::string_view key, Sha256& sum);
  std::string digest_of(const std::filesystem::path& file, std::string_view key);

  const Study& study_;
  std::string program_;
  std::map<std::filesystem::path, KnownFile> files_;
};

}  // namespace wafersim
