#include "fuzz/targets.h"

#include <fstream>
#include <string>
#include <utility>

#include "cli/report/page.h"
#include "cli/study/key_check.h"
#include "cli/study/point_store.h"
#include "cli/study/slurm/task.h"
#include "fuzz/described_hdf5.h"
#include "mapping/storage/fields.h"
#include "mapping/storage/program_file.h"
#include "session/commands.h"
#include "session/comparison/side_by_side.h"
#include "session/data/sources.h"
#include "session/storage/checkpoint.h"
#include "session/storage/event_file.h"
#include "session/storage/temporary_folder.h"
#include "session/validation/measurements.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// The weights of a larger model are not read, since they may rightly take long.
constexpr int64_t kMostWeightsRead = 1 << 20;
/// Nor is the step of a deeper model built: that is most of the time, and only repeats its blocks.
constexpr int64_t kMostLayersBuilt = 32;

fs::path scratch(std::string_view name) {
  static const TemporaryFolder folder;
  return folder.path() / name;
}

/// Not write_file, which waits for the disk.
fs::path stored(std::string_view name, std::string_view bytes) {
  std::ofstream(scratch(name), std::ios::binary) << bytes;
  return scratch(name);
}

fs::path described(std::string_view name, std::string_view description) {
  write_described_hdf5(scratch(name), description);
  return scratch(name);
}

/// Two files in one input, with a zero byte between them.
std::pair<std::string_view, std::string_view> halves(std::string_view bytes) {
  const size_t zero = bytes.find('\0');
  return {bytes.substr(0, zero), zero == std::string_view::npos ? "" : bytes.substr(zero + 1)};
}

// Workloads, chips and foreign models.

void read_imported_weights(const Model& model) {
  if (!model.imported_weights || model.parameters() > kMostWeightsRead) return;
  for (const Layer& layer : model.layers) {
    for (const LayerWeight& weight : layer.weights) {
      if (!weight.owner.empty()) continue;
      const auto values = model.imported_weights(layer.name, weight.name, weight.shape);
      ensure(std::ssize(values) == element_count(weight.shape), "a weight has the wrong size");
    }
  }
}

void check(const WorkloadDocument& document) {
  const AnyWorkload workload = read_any_workload(document);
  const auto* of_model = std::get_if<Workload>(&workload);
  if (of_model != nullptr && std::ssize(of_model->model.layers) > kMostLayersBuilt) {
    check_rules(*of_model);
  } else if (const Result result = check_workload(workload);
             result.status == Status::internal_error) {
    throw InternalError(to_json(result));
  }
  if (of_model != nullptr) read_imported_weights(of_model->model);
}

void check_file(const fs::path& file) { check(WorkloadDocument::open(file)); }

WorkloadDocument small_with(std::string_view key, const fs::path& path) {
  static const auto small = WorkloadDocument::open(WAFERSIM_SOURCE_DIR "/fuzz/small.yaml");
  WorkloadDocument document = small;
  document.set(key, Setting::parse(path.string(), "the fuzzer"));
  return document;
}

void read_chip(std::string_view bytes) {
  check(small_with("run.arch", stored("chip.yaml", bytes)));
}

void read_measured_runs(std::string_view bytes) {
  for (const MeasuredRun& run : read_measurements(stored("table.csv", bytes)))
    check(run.document());
}

void read_keras_weights(std::string_view bytes) {
  const auto [metadata, rest] = halves(bytes);
  const auto [config, weights] = halves(rest);
  stored("metadata.json", metadata);
  stored("config.json", config);
  check_file(described("model.weights.h5", weights).parent_path());
}

void read_safetensors(std::string_view bytes) {
  const auto [config, weights] = halves(bytes);
  stored("config.json", config);
  check_file(stored("model.safetensors", weights).parent_path());
}

// Data.

const Workload& small_workload() {
  static const Workload workload =
      read_workload(small_with("run.compile_dir", scratch("programs")));
  return workload;
}

SampleSpec small_spec() { return SampleSpec::of(small_workload().model, Mode::train); }

void read_rows(const Dataset& dataset) { dataset.slice(0, dataset.rows); }

void read_data_csv(std::string_view bytes) {
  TableNames names;
  read_rows(read_csv_data({stored("data.csv", bytes), Setting::parse("species", "the fuzzer")},
                          small_spec(), names));
}

void read_idx(std::string_view bytes) {
  // The first byte is the length of the labels, which come before the images.
  if (bytes.empty()) return;
  const std::string_view labels = bytes.substr(1, uint8_t(bytes.front()));
  read_rows(read_idx_data(
      {stored("images", bytes.substr(1 + labels.size())), stored("labels", labels)}, small_spec()));
}

void read_text(std::string_view bytes) {
  static const Workload workload = read_workload(WorkloadDocument::open("tiny-gpt"));
  read_rows(read_text_data({stored("text", bytes)}, SampleSpec::of(workload.model, Mode::train)));
}

void read_data_hdf5(std::string_view bytes) {
  read_rows(read_hdf5_data({described("data.h5", bytes)}, small_spec()));
}

// What a run stores.

/// The fuzzer could never meet the checksum, so the reader behind it gets the bytes as well.
void read_program(std::string_view bytes) {
  std::string settings;
  Graph graph;
  Program program;
  load_program(stored("program.bin", bytes), {graph});
  try {
    named::Reader read(bytes.substr(bytes.find('\n') + 1));
    read(settings);
    read(graph);
    read(program);
  } catch (const std::out_of_range&) {
    return;
  } catch (const named::UnknownName&) {
    return;
  }
}

Session& small_session() {
  static Session session(small_workload(), /*threads=*/1);
  return session;
}

void read_checkpoint(std::string_view bytes) {
  const fs::path file = described("checkpoint.h5", bytes);
  stored_names(file);
  restore_checkpoint(file, small_session(), /*rows=*/8);
}

void read_weights(std::string_view bytes) {
  load_weights(described("weights.h5", bytes), small_session());
}

// What `compare` reads. It holds the file against the one of the first input that it could read.

void compare(const fs::path& file) {
  const fs::path base = file.parent_path() / ("base-" + file.filename().string());
  to_json(compare_paths(fs::exists(base) ? base : file, file, {.tolerance = 0.01}));
  fs::copy_file(file, base, fs::copy_options::skip_existing);
}

void read_events(std::string_view bytes) { compare(stored("events.out.tfevents", bytes)); }

void read_event_data(std::string_view bytes) { read_events(event_record(bytes)); }

// What `report` reads.

void read_reported_json(std::string_view bytes) {
  const auto [result, plots] = halves(bytes);
  stored("plots.json", plots);
  page_with(read_run_page(stored("result.json", result)));
}

void read_reported_loss(std::string_view bytes) {
  described("results.h5", bytes);
  read_reported_json(R"({"format_version": 1, "status": "ok", "files": {"results": ""}})");
}

void read_validation(std::string_view bytes) {
  page_with(read_validation_page(stored("validation.json", bytes)));
}

// Studies.

void read_study_file(std::string_view bytes) {
  check_keys(read_study(StudySource::open(stored("study.yaml", bytes), {})));
}

void read_study_folder(std::string_view bytes) {
  const auto [summary, table] = halves(bytes);
  stored(kStudyFile, summary);
  summary_json(read_finished_study(stored(kPointsFile, table).parent_path()));
}

constexpr FuzzTarget kTargets[] = {
    {"workload", [](std::string_view bytes) { check_file(stored("workload.yaml", bytes)); }},
    {"chip", read_chip},
    {"measurements", read_measured_runs},
    {"data-csv", read_data_csv},
    {"data-idx", read_idx},
    {"data-text", read_text},
    {"data-hdf5", read_data_hdf5},
    {"program", read_program},
    {"checkpoint", read_checkpoint},
    {"weights", read_weights},
    {"result", [](std::string_view bytes) { compare(stored("result.json", bytes)); }},
    {"tensors", [](std::string_view bytes) { compare(described("tensors.h5", bytes)); }},
    {"loss-csv", [](std::string_view bytes) { compare(stored("loss.csv", bytes)); }},
    {"event-file", read_events},
    {"event-data", read_event_data},
    {"report", read_reported_json},
    {"report-loss", read_reported_loss},
    {"report-validation", read_validation},
    {"study", read_study_file},
    {"study-points", [](std::string_view bytes) { compare(stored(kPointsFile, bytes)); }},
    {"study-folder", read_study_folder},
    {"study-outcome", [](std::string_view bytes) { parse_outcome(bytes); }},
    {"slurm-plan", [](std::string_view bytes) { read_task_plan(stored("job.json", bytes), 0); }},
    {"keras-archive", [](std::string_view bytes) { check_file(stored("model.keras", bytes)); }},
    {"keras-config", [](std::string_view bytes) { check_file(stored("model.json", bytes)); }},
    {"keras-weights", read_keras_weights},
    {"keras-hdf5", [](std::string_view bytes) { check_file(described("model.h5", bytes)); }},
    {"onnx", [](std::string_view bytes) { check_file(stored("model.onnx", bytes)); }},
    {"hugging-face", [](std::string_view bytes) { check_file(stored("config.json", bytes)); }},
    {"safetensors", read_safetensors},
    {"model-zoo", [](std::string_view bytes) { check_file(stored("params.yaml", bytes)); }},
    {"scale-sim", [](std::string_view bytes) { check_file(stored("topology.csv", bytes)); }}};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return kTargets; }

}  // namespace wafersim
