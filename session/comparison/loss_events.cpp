#include <algorithm>

#include "session/comparison/loss_log.h"
#include "session/storage/event_file.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// The names start with the time at which each file was begun.
std::vector<fs::path> event_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
    const std::string name = entry.path().filename();
    if (entry.is_regular_file() && name.find("tfevents") != std::string::npos &&
        !name.starts_with('.') && !name.ends_with(".profile-empty")) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<fs::path> find_event_files(const fs::path& folder) {
  for (const fs::path& usual : {folder / "train", folder}) {
    if (auto files = event_files_in(usual); !files.empty()) return files;
  }
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::vector<fs::path> files = event_files_in(entry.path());
    if (files.empty()) continue;
    if (!found.empty()) {
      throw InputError({folder}, "holds the event files of several runs",
                       "name one of them, such as " + entry.path().string());
    }
    found = std::move(files);
  }
  return found;
}

LossLog read_loss_events(std::span<const fs::path> files, std::span<const std::string> wanted) {
  std::map<std::string, LossLog> logs;
  bool cut_off = false;
  for (const fs::path& file : files) {
    cut_off |= !read_event_file(file, [&](const ScalarEvent& scalar) {
      LossLog& log = logs[scalar.tag];
      log.restart_at(scalar.step);
      log.losses[scalar.step] = scalar.value;
    });
  }

  const Origin origin{files.size() == 1 ? files.front() : files.front().parent_path()};
  if (logs.empty()) {
    throw InputError(origin, "holds no scalar", "name the events of a run that logged its loss");
  }
  std::vector<std::string> tags;
  for (const auto& [tag, log] : logs) tags.push_back(tag);
  const std::string& tag = tags[choose_loss(tags, wanted, origin)];
  LossLog log = std::move(logs[tag]);
  log.name = tag;
  log.cut_off = cut_off;
  log.counts_epochs = tag.starts_with("epoch_");
  return log;
}

}  // namespace wafersim
