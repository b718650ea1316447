#include "session/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/chip_file.h"
#include "session/compiled_step.h"
#include "sim/memory_use.h"

namespace wafersim {
namespace {

/// A batch that is cut by more than this is another experiment, so other hardware comes first.
constexpr int64_t kMostBatchDivisor = 8;
/// The first figure for the SRAM may be only a lower bound.
constexpr int kSramTries = 3;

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
      return compile(build_step_graph(workload, mode).graph, workload.chip, run.mapping);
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
    if (shortage_.needed_hbm_bytes > 0) return first_that_fits(more_hbm());
    if (workload_.chip.hbm.bytes > 0) return more_sram();
    if (auto found = first_that_fits(freer_mappings())) return found;
    if (shortage_.needed_bytes == 0) return larger_store();

    // More systems only make the batch smaller for each, so one try tells whether either can help.
    const Changes least_batch{{"data.batch_size", mapping_.systems}};
    const bool batch_matters = workload_.data.batch_size > mapping_.systems && fits(least_batch);
    if (auto found = first_that_fits(batch_matters ? smaller_batches() : Choices())) return found;
    if (auto found = first_that_fits(larger_wafers())) return found;
    if (batch_matters) return first_that_fits(more_systems()).value_or(least_batch);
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

  Choices smaller_batches() const {
    Choices choices;
    for (int64_t divisor = 2; divisor <= kMostBatchDivisor; divisor *= 2) {
      const int64_t batch = workload_.data.batch_size / divisor;
      if (batch > mapping_.systems) choices.push_back({{"data.batch_size", batch}});
    }
    return choices;
  }

  /// The batch matters only where its statistics keep micro-batches from helping.
  Choices more_hbm() const {
    const Changes least_batch{{"data.batch_size", mapping_.systems}};
    const bool batch_matters = workload_.data.batch_size > mapping_.systems && fits(least_batch);
    Choices choices = batch_matters ? smaller_batches() : Choices();
    if (const int systems = shortage_.enough_systems; systems > 0) {
      choices.push_back({{"run.systems", systems}});
      if (workload_.data.batch_size < systems)
        choices.back().emplace_back("data.batch_size", systems);
    }
    if (batch_matters) choices.push_back(least_batch);
    choices.push_back({{"arch.hbm.bytes", shortage_.needed_hbm_bytes}});
    return choices;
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

  Choices more_systems() const {
    Changes streamed;
    if (mapping_.execution == Execution::pipeline)
      streamed.emplace_back("run.execution", name_of(Execution::weight_streaming));
    const int64_t most = std::min(workload_.data.batch_size, kMostSystems);
    // Fewer would leave each with a batch that has been tried.
    const int64_t fewest = mapping_.systems * kMostBatchDivisor * 2;
    Choices choices;
    if (fewest < most) choices.push_back(streamed + Change{"run.systems", fewest});
    if (fewest <= most) choices.push_back(streamed + Change{"run.systems", most});
    return choices;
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
  std::string advice = "it fits with";
  for (const auto& [key, value] : *changes) advice += fmt::format(" --set {}={}", key, value);
  return advice;
}

}  // namespace wafersim
