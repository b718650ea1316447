#include "session/comparison/side.h"

#include <fstream>
#include <string_view>

#include "base/files.h"
#include "base/units.h"
#include "session/storage/checkpoint_losses.h"
#include "session/storage/event_file.h"
#include "session/storage/model_dir.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr char kLossPath[] = "/loss";

LossLog losses_in(const Hdf5Reader& file) {
  if (file.shape(kLossPath).front() > kMostValuesInRow) {
    throw InputError({file.file()},
                     "/loss has more than " + format_exact(kMostValuesInRow) + " steps",
                     "store a part of it");
  }
  LossLog log{.name = kLossPath};
  int64_t step = has_format(file, kCheckpointFormat) ? first_step_of_losses(file) : 0;
  for (const double loss : file.doubles(kLossPath)) {
    log.losses.emplace_hint(log.losses.end(), step++, loss);
  }
  return log;
}

void add_hdf5(const fs::path& path, ComparedSide& side) {
  const Hdf5Reader file(path);
  require_known_version(file);
  const bool is_own = file.has_attribute("/", "format_version");
  side.tensors.has_optional_groups = is_own;
  for (const std::string& dataset : file.datasets()) {
    if (!file.number_type(dataset)) {
      if (!is_own) side.tensors.not_numbers.push_back(dataset);
    } else if (dataset == kLossPath && file.shape(dataset).size() == 1) {
      side.log = losses_in(file);
    } else {
      side.tensors.files.emplace(dataset, file);
    }
  }
}

/// A folder may still hold files of an earlier run, so a result is asked which are its own.
std::vector<fs::path> tensor_files_of(const ModelDir& folder, const ComparedSide& side) {
  std::vector<fs::path> files;
  if (side.result) {
    for (const char* kind : {"checkpoint", "results"}) {
      if (const auto name = side.result->stored_file(kind)) files.push_back(side.path / *name);
    }
  } else {
    if (const auto checkpoints = folder.checkpoints(); !checkpoints.empty()) {
      files.push_back(checkpoints.back());
    }
    files.push_back(folder.results_h5());
  }
  std::erase_if(files, [](const fs::path& file) { return !fs::is_regular_file(file); });
  return files;
}

void read_folder(ComparedSide& side, std::span<const std::string> loss_names) {
  const ModelDir folder(side.path);
  if (fs::exists(folder.result_json())) side.result = read_stored_result(folder.result_json());
  const std::vector<fs::path> files = tensor_files_of(folder, side);
  for (const fs::path& file : files) add_hdf5(file, side);
  // The result has their sums, and as tensors they would crowd out the model's.
  std::erase_if(side.tensors.files, [](const auto& entry) {
    return entry.first.starts_with("/counters/") || entry.first.starts_with("/counts/");
  });
  if (side.result || side.log) return;

  if (const auto events = find_event_files(side.path); !events.empty()) {
    side.log = read_loss_events(events, loss_names);
  } else if (files.empty()) {
    throw InputError({side.path}, "holds no result, finished study, checkpoint or event file",
                     "name a run's folder, or one file in this one");
  }
}

/// Empty for a pipe, which can be read only once.
std::string first_bytes(const fs::path& file) {
  require_readable(file);
  if (!fs::is_regular_file(file)) return {};
  std::string bytes(64, '\0');
  std::ifstream in(file, std::ios::binary);
  bytes.resize(in.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

bool starts_object(std::string_view bytes) {
  constexpr std::string_view kMarksAndBlanks{"\xEF\xBB\xBF\xFF\xFE\0 \t\r\n", 10};
  const size_t first = bytes.find_first_not_of(kMarksAndBlanks);
  return first != std::string_view::npos && bytes[first] == '{';
}

void read_one_file(ComparedSide& side, std::span<const std::string> loss_names) {
  const fs::path& file = side.path;
  const std::string start = first_bytes(file);
  if (start.starts_with("\x89HDF") || file.extension() == ".h5" || file.extension() == ".hdf5") {
    add_hdf5(file, side);
  } else if (starts_event_file(start) || file.filename().string().starts_with("events.out.")) {
    side.log = read_loss_events({&file, 1}, loss_names);
  } else if (starts_object(start) || file.extension() == ".json") {
    side.result = read_stored_result(file);
  } else if (file.filename() == kPointsFile || is_points_table(file)) {
    side.study = read_points_table(file);
  } else {
    side.log = read_loss_table(file, loss_names);
  }
}

}  // namespace

ComparedSide open_side(const fs::path& path, std::span<const std::string> loss_names) {
  ComparedSide side{path};
  if (is_points_table(path / kPointsFile)) {
    side.study = read_points_table(path / kPointsFile);
  } else if (fs::is_directory(path)) {
    read_folder(side, loss_names);
  } else {
    read_one_file(side, loss_names);
  }
  return side;
}

}  // namespace wafersim
