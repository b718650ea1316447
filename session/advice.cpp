#include "session/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/chip_file.h"
#include "mapping/executions.h"
#include "session/compiled_step.h"
#include "sim/memory_use.h"

namespace wafersim {
namespace {

/// A batch that is cut by more than this is another experiment, so other hardware comes first.
constexpr int64_t kMostBatchDivisor = 8;
/// No shorter samples are tried.
constexpr int64_t kFewestTokens = 128;
/// The first figure for the SRAM may be only a lower bound, and the second an estimate.
constexpr int kSramTries = 4;

/// A dotted key and its value in YAML.
struct Change {
  std::string key;
  std::string value;

  Change(std::string dotted_key, const auto& new_value)
      : key(std::move(dotted_key)), value(fmt::format("{}", new_value)) {}
};
using Changes = std::vector<Change>;

Changes operator+(Changes changes, Change more) {
  changes.push_back(std::move(more));
  return changes;
}

int64_t pes_of(const Chip& chip) { return Size{chip.fabric.width, chip.fabric.height}.area(); }

struct Outcome {
  bool fits = false;
  int64_t sram_bytes = 0;   ///< What a PE would need, if that is why it does not fit.
  int64_t store_bytes = 0;  ///< In use, if it fits.
};

/// The changes go through the document as flags do, so the advice is just what was tried.
Outcome try_out(WorkloadDocument document, const Changes& changes) {
  try {
    for (const auto& [key, value] : changes) document.set(key, Setting::parse(value, key));
    const Workload workload = read_workload(document);
    const RunSettings& run = workload.run;
    if (run.stop_on_rule_error && has_error(check_rules(workload))) return {};
    const auto compiled = [&](Mode mode) {
      const StepGraph step = build_step_graph(workload, mode);
      return workload.chip.hbm.bytes > 0 ? map_step(step, workload).program
                                         : fit_onto_wafer(step.graph, workload.chip, run.mapping);
    };
    const int64_t store_bytes = memory_use(compiled(run.mode)).store_bytes;
    // Training ends by scoring the weights.
    if (run.mode == Mode::train && !run.timing_only) compiled(Mode::eval);
    return {.fits = true, .store_bytes = store_bytes};
  } catch (const DoesNotFit& misfit) {
    return {.sram_bytes = misfit.shortage().needed_bytes};
  } catch (const InputError&) {
    return {};  // The change is at odds with another key.
  }
}

/// Each of its searches gives changes that fit, or nothing.
class Adviser {
 public:
  Adviser(const Workload& workload, const DoesNotFit::Shortage& shortage)
      : workload_(workload), mapping_(workload.run.mapping), shortage_(shortage) {}

  std::optional<Changes> find() const {
    if (shortage_.needed_hbm_bytes > 0) return less_hbm();
    if (workload_.chip.hbm.bytes > 0) return more_sram();
    if (auto found = first_that_fits(freer_mappings())) return found;
    if (shortage_.needed_bytes == 0) return larger_store();

    const std::optional<int64_t> batch = largest_batch();
    if (is_mild(batch)) return Changes{{"data.batch_size", *batch}};
    if (auto found = first_that_fits(larger_wafers())) return found;
    if (batch)
      return first_that_fits(more_systems(*batch)).value_or(Changes{{"data.batch_size", *batch}});
    if (auto found = shorter_samples()) return found;
    return more_sram();
  }

 private:
  using Choices = std::vector<Changes>;

  bool fits(const Changes& changes) const { return try_out(workload_.document, changes).fits; }

  std::optional<Changes> first_that_fits(const Choices& choices) const {
    const auto found = std::ranges::find_if(choices, [&](const auto& each) { return fits(each); });
    return found == choices.end() ? std::nullopt : std::optional(*found);
  }

  Choices freer_mappings() const {
    Choices choices;
    if (mapping_.execution && mapping_.systems == 1) {
      const bool is_pipeline = mapping_.execution == Execution::pipeline;
      const Execution other = is_pipeline ? Execution::weight_streaming : Execution::pipeline;
      choices.push_back({{"run.execution", name_of(other)}});
    }
    if (mapping_.grid) {
      const Change whole_wafer{"run.grid", "null"};
      choices.push_back({whole_wafer});
      if (choices.size() > 1) choices.push_back(choices.front() + whole_wafer);
    }
    return choices;
  }

  /// The largest that fits of a half of `given`, a quarter and so on down to `least`.
  std::optional<int64_t> largest_part(const std::string& key, int64_t given, int64_t least) const {
    const auto is_too_large = [&](int64_t value) { return !fits({{key, value}}); };
    // One try tells whether the key can help at all.
    if (given <= least || is_too_large(least)) return std::nullopt;
    std::vector<int64_t> parts;
    for (int64_t part = given / 2; part > least; part /= 2) parts.push_back(part);
    const auto found = std::ranges::partition_point(parts, is_too_large);
    return found == parts.end() ? least : *found;
  }

  /// The batch matters only where its statistics keep micro-batches from helping.
  std::optional<int64_t> largest_batch() const {
    return largest_part("data.batch_size", workload_.data.batch_size, mapping_.systems);
  }

  bool is_mild(std::optional<int64_t> batch) const {
    return batch && *batch >= workload_.data.batch_size / kMostBatchDivisor;
  }

  /// Whoever has changed the chip wants to know what the chip must have.
  std::optional<Changes> shorter_samples() const {
    constexpr char kKey[] = "data.sequence_length";
    const auto given = workload_.document.find(kKey);
    if (!given || workload_.document.find("arch")) return std::nullopt;
    const auto length = largest_part(kKey, int64_t(given->number()), kFewestTokens);
    return length ? std::optional(Changes{{kKey, *length}}) : std::nullopt;
  }

  std::optional<Changes> less_hbm() const {
    // Only training has a use for weights in float32.
    const Policy& policy = workload_.precision.policy;
    if (workload_.run.mode != Mode::train && policy.mixed()) {
      Changes plain{{"precision.policy", policy.name.substr(kMixedPrefix.size())}};
      if (fits(plain)) return plain;
    }
    const std::optional<int64_t> batch = largest_batch();
    if (is_mild(batch)) return Changes{{"data.batch_size", *batch}};
    if (const int systems = shortage_.enough_systems; systems > 0) {
      Changes cluster{{"run.systems", systems}};
      if (workload_.data.batch_size < systems) cluster.emplace_back("data.batch_size", systems);
      if (fits(cluster)) return cluster;
    }
    if (batch) return Changes{{"data.batch_size", *batch}};
    if (auto found = shorter_samples()) return found;
    return first_that_fits({Changes{{"arch.hbm.bytes", shortage_.needed_hbm_bytes}}});
  }

  Choices larger_wafers() const {
    Choices choices;
    for (const ChipListing& listing : shipped_chips()) {
      const Chip chip = load_chip(Setting::parse(listing.name, "run.arch"));
      if (chip.io.store_bytes == 0 || chip.name == workload_.chip.name) continue;
      if (pes_of(chip) > pes_of(workload_.chip)) choices.push_back({{"run.arch", listing.name}});
    }
    return choices;
  }

  /// So many that each gets as much of the batch as fits.
  Choices more_systems(int64_t batch_that_fits) const {
    Changes streamed;
    if (mapping_.execution == Execution::pipeline)
      streamed.emplace_back("run.execution", name_of(Execution::weight_streaming));
    const int64_t parts = (workload_.data.batch_size + batch_that_fits - 1) / batch_that_fits;
    const int64_t systems = mapping_.systems * parts;
    if (systems > kMostSystems) return {};
    return {streamed + Change{"run.systems", systems}};
  }

  std::optional<Changes> more_sram() const {
    int64_t bytes = shortage_.needed_bytes;
    for (int attempt = 0; attempt < kSramTries && bytes > 0; ++attempt) {
      Changes changes{{"arch.pe.sram_bytes", bytes}};
      const Outcome outcome = try_out(workload_.document, changes);
      if (outcome.fits) return changes;
      bytes = outcome.sram_bytes;
    }
    return std::nullopt;
  }

  std::optional<Changes> larger_store() const {
    const auto store_of = [](int64_t bytes) { return Changes{{"arch.io.store_bytes", bytes}}; };
    const Outcome endless =
        try_out(workload_.document, store_of(std::numeric_limits<int64_t>::max()));
    if (!endless.fits) return std::nullopt;
    return first_that_fits({store_of(endless.store_bytes)});
  }

  const Workload& workload_;
  const MappingOptions& mapping_;
  const DoesNotFit::Shortage& shortage_;
};

}  // namespace

std::string advice_for(const Workload& workload, const DoesNotFit::Shortage& shortage) {
  const std::optional<Changes> changes = Adviser(workload, shortage).find();
  if (!changes) return "none of the changes that were tried is enough; " + shortage.fix;
  const bool is_fewest = shortage.enough_systems > 0 && changes->front().key == "run.systems";
  std::string advice =
      is_fewest ? fmt::format("it takes at least {} chips; ", shortage.enough_systems) : "";
  advice += "it fits with";
  for (const auto& [key, value] : *changes) advice += fmt::format(" --set {}={}", key, value);
  return advice;
}

}  // namespace wafersim
