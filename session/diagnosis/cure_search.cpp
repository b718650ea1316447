#include "session/diagnosis/cure_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "session/diagnosis/examined_run.h"
#include "session/diagnosis/remedies.h"
#include "session/diagnosis/wording.h"
#include "session/storage/temporary_folder.h"

namespace wafersim {
namespace {

constexpr size_t kMostTrials = 16;
/// How far a change to the model may move its outputs.
constexpr double kMostDeparture = 0.01;
/// A dynamic loss scale is no cure for a run so short that it skips more of its steps.
constexpr double kMostSkipped = 0.1;

struct Candidate {
  std::vector<KeyValue> changes;
  bool changes_model = false;
  Fault against;  ///< What its last change is meant to cure.

  Candidate with(const Remedy& remedy, const Fault& fault) const {
    Candidate longer{changes, changes_model || remedy.changes_model, fault};
    for (const KeyValue& change : remedy.changes) {
      // A new policy for the whole model makes those of single layers pointless.
      const bool is_policy = change.key == "precision.policy";
      std::erase_if(longer.changes, [&](const KeyValue& old) {
        return old.key == change.key || (is_policy && old.key.starts_with("precision.layers"));
      });
      longer.changes.push_back(change);
    }
    return longer;
  }
};

bool is_same_place(const Fault& one, const Fault& other) {
  const auto place = [](const Fault& of) {
    return std::tie(of.layer, of.far_layer, of.phase, of.witness.op);
  };
  return place(one) == place(other);
}

/// Nothing if the changes are not valid for the workload, or break a further rule of its chip.
/// They go through the document as flags do, so what is printed is just what was tried.
std::optional<Workload> changed(const Workload& given, const std::vector<KeyValue>& changes) try {
  WorkloadDocument document = given.document;
  for (const auto& [key, value] : changes) document.set(key, Setting::parse(value, key));
  Workload workload = read_workload(document);
  if (given.run.stop_on_rule_error && has_error(check_rules(workload))) return std::nullopt;
  // A program may have put these in place of the document's.
  workload.data = given.data;
  workload.model.imported_weights = given.model.imported_weights;
  workload.run.model_dir = given.run.model_dir;
  workload.run.fidelity = Fidelity::stream;
  return workload;
} catch (const InputError&) {
  return std::nullopt;
}

class CureSearch {
 public:
  CureSearch(const Workload& given, const Examiner& examiner, const RunOptions& options)
      : given_(given), first_(examiner), options_(options) {}

  std::vector<Cure> run(const Fault& fault) && {
    propose(0, {}, fault, given_, first_.loss_exploded());
    while (!waiting_.empty() && trials_.size() < kMostTrials && !options_.interrupted()) {
      const auto next = waiting_.extract(waiting_.begin());
      const auto is_tried = [&](const Cure& trial) {
        return std::ranges::is_permutation(trial.changes, next.mapped().changes);
      };
      if (std::ranges::any_of(trials_, is_tried)) continue;
      if (auto workload = changed(given_, next.mapped().changes)) {
        trials_.push_back(try_out(next.key(), next.mapped(), *std::move(workload)));
        if (trials_.back().worked) break;
      }
    }
    return std::move(trials_);
  }

 private:
  void propose(int cost, const Candidate& base, const Fault& fault, const Workload& workload,
               bool loss_exploded) {
    for (const Remedy& remedy : remedies_for(fault, workload, loss_exploded)) {
      waiting_.emplace(cost + remedy.cost, base.with(remedy, fault));
    }
  }

  Cure try_out(int cost, const Candidate& candidate, Workload workload) {
    const TemporaryFolder scratch;
    workload.run.compile_dir = scratch.path();
    workload.run.trace.reset();
    Examiner examiner({options_.threads, /*tries_formats=*/false,
                       candidate.changes_model ? &first_.right_answer() : nullptr});
    RunOptions options = options_;
    options.plots = false;
    options.interrupted = [&] { return examiner.has_found_harm() || options_.interrupted(); };
    options.on_progress = [&](Progress progress) {
      progress.activity = "try a cure";
      options_.on_progress(progress);
    };
    const Result result = run_examined(workload, options, examiner, scratch.path());

    Cure cure{candidate.changes};
    if (const Fault* left = result.diagnosis ? result.diagnosis->first_fault() : nullptr) {
      cure.outcome = fmt::format("{} {}", name_of(left->rule), place_in_words(*left, result));
      if (!is_same_place(*left, candidate.against)) {
        propose(cost, candidate, *left, workload, /*loss_exploded=*/false);
      }
    } else if (const auto objection = objection_to(result, workload, examiner)) {
      cure.outcome = *objection;
    } else {
      cure = {candidate.changes, /*worked=*/true, "no fault", result.numerics->final_loss};
    }
    return cure;
  }

  /// Against a run in which no fault was found.
  std::optional<std::string> objection_to(const Result& result, const Workload& workload,
                                          const Examiner& examiner) const {
    if (result.status == Status::interrupted) return "interrupted";
    if (result.status != Status::ok) return result.findings.back().message;
    if (examiner.departure() > kMostDeparture) return "it changes the model's answer";
    if (first_.loss_exploded() && examiner.loss_exploded()) return "the loss still explodes";

    const int64_t steps = result.performance->steps;
    const int64_t skipped = result.numerics->skipped_steps.value_or(0);
    const bool is_new_scaling = workload.precision.scaling != given_.precision.scaling;
    if (skipped == steps || (is_new_scaling && double(skipped) > kMostSkipped * double(steps))) {
      return fmt::format("it skips {} of {} steps", skipped, steps);
    }
    return std::nullopt;
  }

  const Workload& given_;
  const Examiner& first_;  ///< Of the run as given.
  const RunOptions& options_;
  std::multimap<int, Candidate> waiting_;  ///< By cost, and then in the order of proposal.
  std::vector<Cure> trials_;
};

}  // namespace

std::vector<Cure> search_for_cure(const Workload& workload, const Fault& fault,
                                  const Examiner& examiner, const RunOptions& options) {
  return CureSearch(workload, examiner, options).run(fault);
}

}  // namespace wafersim
