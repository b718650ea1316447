#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace wafersim {

/// The loss at those steps of a run that were logged.
struct LossLog {
  std::string name;  ///< Of its column, tag or dataset.
  std::map<int64_t, double> losses;
  int64_t abandoned = 0;  ///< Records that a restart from an earlier step made void.
  int64_t blank = 0;      ///< Steps that have a row, but no loss.
  bool cut_off = false;   ///< The last record of a file was not whole, and is left out.
  bool counts_epochs = false;

  /// The run went back to this step, so what it had logged from there on no longer holds.
  void restart_at(int64_t step);
};

/// Which of a log's columns or tags is the training loss: the first of `wanted` that it has or,
/// if none is wanted, the one whose name says so. If that is none or several, it is an InputError.
size_t choose_loss(std::span<const std::string> names, std::span<const std::string> wanted,
                   const Origin& origin);

/// A CSV file with a column of steps and one of losses.
LossLog read_loss_table(const std::filesystem::path& file, std::span<const std::string> wanted);

/// The event files of one run, in the order in which they were written: those in the subfolder
/// `train`, or else in the folder itself, or else in the only subfolder that has any.
std::vector<std::filesystem::path> find_event_files(const std::filesystem::path& folder);
LossLog read_loss_events(std::span<const std::filesystem::path> files,
                         std::span<const std::string> wanted);

}  // namespace wafersim
