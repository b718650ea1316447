#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cli/study/fingerprints.h"
#include "cli/study/point_store.h"

namespace wafersim {

struct NamedPoint {
  size_t index = 0;
  std::string fingerprint;
};
using NamedPoints = std::vector<NamedPoint>;

/// Simulates points into a store, each in a process of its own: no point can then crash the study,
/// and no memory piles up.
struct Workers {
  const Study& study;
  const Fingerprints& fingerprints;
  PointStore store;
  std::filesystem::path scratch;  ///< Holds the files of the points that are running.
  std::function<void()> after_each = [] {};

  /// A point whose outcome is not final runs once more at the end, alone, since it may only have
  /// lacked the others' memory. An interruption ends this early.
  void run(const NamedPoints& points, int at_once) const;
};

}  // namespace wafersim
