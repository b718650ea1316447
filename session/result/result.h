#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/area.h"
#include "base/geometry.h"
#include "mapping/compile.h"
#include "session/diagnosis/diagnosis.h"
#include "session/energy/energy.h"
#include "session/engines.h"
#include "session/workload/document.h"
#include "session/workload/finding.h"
#include "session/workload/validated_range.h"
#include "sim/memory_use.h"

namespace wafersim {

enum class Status : uint8_t {
  ok,
  rejected,
  does_not_fit,
  diverged,
  deadlock,
  bad_input,
  interrupted,
  internal_error,
};

inline constexpr std::array<std::string_view, 8> kStatusNames{
    "ok",       "rejected",  "does_not_fit", "diverged",
    "deadlock", "bad_input", "interrupted",  "internal_error"};

inline constexpr std::array<std::string_view, kMemoryKinds> kMemoryKindNames{
    "weights", "gradients", "optimizer", "activations", "buffers", "code"};

/// The rule of the finding that `Result::shortage` belongs to.
inline constexpr std::string_view kDoesNotFitRule = "does-not-fit";

struct Plots;

/// What a command found: plain data, with only the parts that it reached. docs/results.md says
/// what each figure means.
struct Result {
  struct Subject {
    std::string workload;
    std::string arch;
    Fidelity fidelity = Fidelity::automatic;
  };

  struct Model {
    Mode mode = Mode::train;
    std::string policy;
    int64_t batch_size = 0;
    int64_t parameters = 0;
    int64_t flops_per_sample = 0;
    std::optional<int64_t> expert_capacity;  ///< The least among the layers that have experts.
    double weight_sparsity = 0;
    std::optional<int64_t> tokens_per_sample;  ///< Of a transformer that reads text.
  };

  struct Mapping {
    Execution execution = Execution::pipeline;
    int64_t pes_used = 0;  ///< On one wafer, as are those available.
    int64_t pes_available = 0;
    Size grid;
    Sharing sharing;
    bool recomputes = false;
    bool spills = false;
    std::string reason;
    bool reloaded = false;
  };

  struct Memory {
    MemoryUse use;
    int64_t capacity_bytes_per_pe = 0;
    int64_t hbm_capacity_bytes = 0;  ///< Of each chip; 0 unless the tensors live there.
  };

  struct Performance {
    StepTiming step;
    int64_t steps = 0;
    double seconds = 0;
    double samples_per_second = 0;  ///< With `model`.
    double flops_per_second = 0;
    double dense_flops_per_second = 0;  ///< With `model`: as if no masked weight were skipped.
    double peak_flops_per_second = 0;
    double utilization = 0;
    double chip_utilization = 0;
    double lane_bound_cycles = 0;  ///< With `model`: a step's products, spread over every PE.
    EngineReport engines;
  };

  /// What became of `traffic`.
  struct Delivery {
    TrafficResult figures;
    double seconds = 0;
  };

  struct Numerics {
    std::optional<double> final_loss;
    std::optional<double> accuracy;
    std::optional<double> eval_loss;
    std::optional<double> eval_accuracy;
    std::string weights_sha256;
    NumericCounts counts;
    std::optional<int64_t> skipped_steps;
    std::optional<double> loss_scale;
    std::optional<int64_t> resumed_from_step;
    std::vector<std::string> classes;
  };

  struct Layer {
    std::string name;
    int64_t parameters = 0;
    int64_t flops_per_sample = 0;
    Rect area;               ///< With `mapping`.
    double utilization = 0;  ///< With `performance`.
    LayerCounts counts;      ///< With `numerics`.
  };

  /// A zone of a pipeline.
  struct Stage {
    Rect area;
    std::vector<int> layers;  ///< In ascending order.
  };

  struct Files {
    std::optional<std::filesystem::path> program;
    std::optional<std::filesystem::path> result;
    std::optional<std::filesystem::path> results;
    std::optional<std::filesystem::path> checkpoint;
    std::optional<std::filesystem::path> earlier_run;
    std::optional<std::filesystem::path> plots;
    std::optional<std::filesystem::path> report;
    std::optional<std::filesystem::path> trace;
    std::optional<std::filesystem::path> vcd;
  };

  struct Host {
    double seconds = 0;
    int64_t peak_rss_bytes = 0;
  };

  Status status = Status::ok;
  std::vector<Finding> findings;
  std::optional<DoesNotFit::Shortage> shortage;
  std::optional<Subject> subject;
  std::optional<Provenance> provenance;
  std::optional<Model> model;  ///< A subject has one of these three.
  std::optional<Kernel> kernel;
  std::optional<Traffic> traffic;
  std::optional<Mapping> mapping;
  std::optional<Memory> memory;
  std::optional<Performance> performance;
  std::optional<Standing> standing;  ///< With `performance`.
  std::optional<Delivery> delivery;
  std::optional<ChipArea> area;  ///< Of one chip.
  std::optional<Energy> energy;  ///< With `performance` or `delivery`.
  std::optional<Numerics> numerics;
  std::optional<Diagnosis> diagnosis;
  std::vector<Layer> layers;  ///< In the graph's order, which the figures by layer follow too.
  std::vector<Stage> stages;  ///< With the `mapping` of a pipelined model.
  std::shared_ptr<const Plots> plots;  ///< If the run's options ask for them.
  Files files;
  Host host;

  std::optional<double> tokens_per_second() const {
    if (!model || !model->tokens_per_sample || !performance) return std::nullopt;
    return performance->samples_per_second * double(*model->tokens_per_sample);
  }

  void fail(Status how, Finding why) {
    status = how;
    findings.push_back(std::move(why));
  }
  void warn(std::string rule, std::string message, std::string fix) {
    findings.push_back(
        {std::move(rule), Finding::Severity::warning, std::move(message), std::move(fix)});
  }
};

/// One JSON object, and a newline.
std::string to_json(const Result& result);

using ResultNumbers = std::map<std::string, double>;

/// Each finite number of that object by its dotted key, such as `layers.0.utilization`.
ResultNumbers numbers_of(const Result& result);

/// Text that may quote a binary file, with U+FFFD for each byte that is not UTF-8.
std::string as_utf8(std::string_view text);

}  // namespace wafersim
