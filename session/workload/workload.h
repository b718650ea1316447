#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/chip.h"
#include "fabric/clock.h"
#include "fabric/packet/traffic.h"
#include "graph/mode.h"
#include "graph/model/model.h"
#include "graph/optimizers/optimizer.h"
#include "graph/precision.h"
#include "mapping/compile.h"
#include "mapping/kernels/kernel.h"
#include "session/data/data_settings.h"
#include "session/workload/document.h"
#include "session/workload/finding.h"
#include "session/workload/validated_range.h"

namespace wafersim {

enum class Fidelity : uint8_t { automatic, cycle, stream };

inline constexpr std::array<std::string_view, 3> kFidelityNames{"auto", "cycle", "stream"};

inline constexpr int64_t kMostSystems = 192;

/// The waveforms that a run is to write.
struct VcdSettings {
  struct Span {
    Cycle first = 0;
    Cycle last = 0;
  };

  std::filesystem::path file;
  std::optional<Rect> tiles;   ///< If not given, a corner of those in use.
  std::optional<Span> cycles;  ///< If not given, as many of the first as can be afforded.
};

/// A workload's `run`. Kernels and traffic use only the seed, the fidelity, `timing_only` and
/// `model_dir`.
struct RunSettings {
  Mode mode = Mode::train;
  std::optional<int64_t> steps;
  uint64_t seed = 0;
  Fidelity fidelity = Fidelity::automatic;
  bool timing_only = false;
  MappingOptions mapping;
  bool fewest_systems = false;  ///< More than the mapping's one, if its HBM is too small.
  std::filesystem::path model_dir;
  std::filesystem::path compile_dir;
  std::optional<std::filesystem::path> trace;  ///< Where to write the timeline for Perfetto.
  int64_t save_checkpoints_steps = 1000;
  int64_t log_step_count_steps = 100;
  bool stop_on_rule_error = true;
  std::optional<VcdSettings> vcd;
};

/// A model's workload, whose every key has been read and checked. Its data has not been opened.
struct Workload {
  std::string name;
  Chip chip;
  Model model;
  DataSettings data;
  std::optional<DataSettings> eval_data;
  Optimizer optimizer;
  Precision precision;
  RunSettings run;
  ValidatedRanges validated;
  WorkloadDocument document;  ///< What it was read from.
};

struct KernelWorkload {
  std::string name;
  Chip chip;
  Kernel kernel;
  RunSettings run;
  ValidatedRanges validated;
};

struct TrafficWorkload {
  std::string name;
  Chip chip;
  Traffic traffic;
  RunSettings run;
};

using AnyWorkload = std::variant<Workload, KernelWorkload, TrafficWorkload>;

/// Reads whichever of `model`, `kernel` and `traffic` the document has.
AnyWorkload read_any_workload(const WorkloadDocument& document);

/// Reads a document that must have a `model`.
Workload read_workload(const WorkloadDocument& document);

/// What the conversion rules of its chip have to say.
std::vector<Finding> check_rules(const Workload& workload);
bool has_error(const std::vector<Finding>& findings);

}  // namespace wafersim
