#include "session/storage/checkpoint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "session/storage/stored_format.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

constexpr std::pair<const char*, int64_t History::*> kStepCounts[] = {
    {"step", &History::steps},
    {"updates", &History::updates},
    {"skipped_steps", &History::skipped_steps}};

constexpr std::pair<const char*, int64_t NumericCounts::*> kLayerCounts[] = {
    {"/counts/overflows", &NumericCounts::overflows},
    {"/counts/underflows", &NumericCounts::underflows},
    {"/counts/nans", &NumericCounts::nans}};

constexpr std::pair<const char*, std::vector<std::string> TableNames::*> kNames[] = {
    {"/names/features", &TableNames::features}, {"/names/classes", &TableNames::classes}};

/// What a resumed run may not change, because the stored state would no longer mean the same.
/// A checkpoint from before a setting came into this list is not held to it.
std::vector<std::pair<std::string, std::string>> fixed_settings(const Workload& workload,
                                                                int64_t rows) {
  return {{"run.seed", std::to_string(workload.run.seed)},
          {"model.parameters", std::to_string(workload.model.parameters())},
          {"model.weight_sparsity", fmt::format("{}", workload.model.weight_sparsity)},
          {"data.rows", std::to_string(rows)},
          {"data.batch_size", std::to_string(workload.data.batch_size)},
          {"data.shuffle", std::to_string(workload.data.shuffle)},
          {"optimizer.type", workload.optimizer.type},
          {"precision.policy", std::string(workload.precision.policy.name)}};
}

std::string layer_and_weight(const Variable& variable) {
  return fmt::format("/{}/{}", variable.layer, variable.weight);
}

std::string checkpoint_path(const Variable& variable) {
  if (variable.is_weight()) return "/weights" + layer_and_weight(variable);
  return fmt::format("/optimizer{}/{}", layer_and_weight(variable), variable.slot);
}

void read_variable(const Hdf5Reader& in, const std::string& path, Variable& variable) {
  if (!in.has_dataset(path)) {
    throw InputError({in.file()}, "has no dataset " + path,
                     "store each weight as /<layer>/<weight>, under the model's layer names");
  }
  if (const Shape shape = in.shape(path); shape != variable.shape) {
    throw InputError(
        {in.file()},
        fmt::format("{} has shape {}, but the model's is {}", path, shape, variable.shape),
        "store it in Keras's layout, where a dense kernel is [inputs, units]");
  }
  variable.assign(in.floats(path));
}

void check_belongs(const Hdf5Reader& in, const Workload& workload, int64_t rows) {
  if (!has_format(in, kCheckpointFormat)) {
    throw InputError({in.file()}, "is not one of wafersim's checkpoints", "rename it");
  }
  require_known_version(in);
  for (const auto& [key, value] : fixed_settings(workload, rows)) {
    if (!in.has_attribute("/", key)) continue;
    const std::string stored = in.string_attribute("/", key);
    if (stored == value) continue;
    throw InputError({in.file()},
                     fmt::format("was written with {} {}, and this run has {}", key, stored, value),
                     "go back to the checkpoint's settings");
  }
}

void require_fit(bool fits, const Hdf5Reader& in, std::string_view path) {
  if (fits) return;
  throw InputError({in.file()}, fmt::format("{} does not fit this run", path),
                   "use a checkpoint that this workload wrote");
}

/// For a dataset whose length only the file knows. It may claim any, and hold nothing.
void require_values_held(const Hdf5Reader& in, const std::string& path) {
  constexpr int64_t kBestCompression = 1024;
  require_fit(element_count(in.shape(path)) / kBestCompression <= in.stored_bytes(path), in, path);
}

LossScaler::State read_scaler_state(const Hdf5Reader& in) {
  const std::string path = "/loss_scale";
  require_fit(element_count(in.shape(path)) == 1, in, path);
  const double scale = in.doubles(path).front();
  require_fit(!std::isnan(scale), in, path);
  return {.scale = scale,
          .steps = in.integer_attribute(path, "steps"),
          .overflows = in.integer_attribute(path, "overflows")};
}

void read_history(const Hdf5Reader& in, History& history) {
  for (const auto& [name, count] : kStepCounts) history.*count = in.integer_attribute("/", name);
  require_fit(element_count(in.shape("/loss")) <= history.steps, in, "/loss");
  require_values_held(in, "/loss");
  history.losses = in.floats("/loss");
  for (const auto& [path, count] : kLayerCounts) {
    const int64_t expected = std::ssize(history.counts) * std::ssize(kQuantities);
    require_fit(element_count(in.shape(path)) == expected, in, path);
    const std::vector<int64_t> counts = in.integers(path);
    auto next = counts.begin();
    for (LayerCounts& layer : history.counts) {
      for (NumericCounts& each : layer.items) each.*count = *next++;
    }
  }
  require_fit(in.integer_attribute("/", "data_position") >= 0, in, "data_position");
}

}  // namespace

void save_checkpoint(const std::filesystem::path& file, Session& session, DataPlace place,
                     const TableNames& names, int64_t first_loss) {
  Hdf5Writer out = start_file(kCheckpointFormat);
  for (const auto& [key, value] : fixed_settings(session.workload(), place.rows)) {
    out.string_attribute("/", key, value);
  }
  out.integer_attribute("/", "data_position", place.position);
  for (const auto& [path, list] : kNames) {
    if (!(names.*list).empty()) out.write(path, {std::ssize(names.*list)}, names.*list);
  }

  for (const Variable& variable : session.variables()) {
    out.write(checkpoint_path(variable), variable.shape, variable.values);
  }

  const LossScaler::State& scaling = session.loss_scaler().state();
  out.write("/loss_scale", {}, std::span(&scaling.scale, 1));
  out.integer_attribute("/loss_scale", "steps", scaling.steps);
  out.integer_attribute("/loss_scale", "overflows", scaling.overflows);

  const History& history = session.history();
  for (const auto& [name, count] : kStepCounts) out.integer_attribute("/", name, history.*count);
  const std::span<const float> losses = std::span(history.losses).subspan(first_loss);
  out.write("/loss", {std::ssize(losses)}, losses);
  for (const auto& [path, count] : kLayerCounts) {
    std::vector<int64_t> counts;
    for (const LayerCounts& layer : history.counts) {
      for (const NumericCounts& each : layer.items) counts.push_back(each.*count);
    }
    out.write(path, {std::ssize(history.counts), std::ssize(kQuantities)}, counts);
  }
  write_or_rescue(file, out.image());
}

int64_t least_checkpoint_bytes(Session& session) {
  int64_t values = 0;
  for (const Variable& variable : session.variables()) values += std::ssize(variable.values);
  return values * int64_t{sizeof(float)};
}

int64_t restore_checkpoint(const std::filesystem::path& file, Session& session, int64_t rows) {
  const Hdf5Reader in(file);
  check_belongs(in, session.workload(), rows);
  for (Variable& variable : session.variables()) {
    read_variable(in, checkpoint_path(variable), variable);
  }
  session.loss_scaler().restore(read_scaler_state(in));
  read_history(in, session.history());
  return in.integer_attribute("/", "data_position");
}

void load_weights(const std::filesystem::path& file, Session& session) {
  const Hdf5Reader in(file);
  require_known_version(in);
  const std::span<Variable> variables = session.variables();
  // A group /weights is no proof, since a layer may have that name.
  const bool is_checkpoint = std::ranges::any_of(variables, [&](const Variable& variable) {
    return in.has_dataset(checkpoint_path(variable));
  });
  for (Variable& variable : variables) {
    if (!variable.is_weight()) continue;
    read_variable(in, is_checkpoint ? checkpoint_path(variable) : layer_and_weight(variable),
                  variable);
  }
}

void load_weights(const WeightSource& source, Session& session) {
  for (Variable& variable : session.variables()) {
    if (!variable.is_weight()) continue;
    variable.assign(source(variable.layer, variable.weight, variable.shape));
  }
}

TableNames stored_names(const std::filesystem::path& file) {
  const Hdf5Reader in(file);
  TableNames names;
  for (const auto& [path, list] : kNames) {
    if (!in.has_dataset(path)) continue;
    require_values_held(in, path);
    names.*list = in.strings(path);
  }
  return names;
}

}  // namespace wafersim
