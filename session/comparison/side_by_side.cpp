#include "session/comparison/side_by_side.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/units.h"
#include "session/comparison/gate.h"
#include "session/comparison/study_gate.h"

namespace wafersim {
namespace {

void note_log(const ComparedSide& side, const LossLog& other, std::vector<std::string>& notes) {
  const LossLog& log = *side.log;
  const auto note = [&](std::string_view text) {
    notes.push_back(fmt::format("{}: {}", side.path.string(), text));
  };
  if (log.cut_off) note("a last record is cut off, and left out");
  if (log.abandoned > 0) {
    note(fmt::format("the run went back to an earlier step, which voids {} of its records",
                     format_exact(log.abandoned)));
  }
  if (log.blank > 0) {
    note(fmt::format("the loss is empty in {} of its steps, which is also how pandas writes NaN",
                     format_exact(log.blank)));
  }
  if (log.counts_epochs && !other.counts_epochs) note("it counts epochs, which may not be steps");
}

void add_losses(SideBySide& both, int64_t offset) {
  const LossLog& base = *both.base.log;
  const LossLog& next = *both.next.log;
  const LossGap gap = compare_losses(base, next, offset, both.tolerance.value_or(0));
  note_log(both.base, next, both.notes);
  note_log(both.next, base, both.notes);
  if (gap.steps > 0) {
    both.losses = gap;
  } else {
    both.notes.emplace_back("the losses have no step in common");
  }
  if (both.has_results() || (gap.steps > 0 && !gap.parting)) return;
  if (const auto better = better_offset(base, next, offset)) {
    both.notes.push_back(
        fmt::format("the logs may count their steps differently: try --step-offset={}", *better));
  }
}

void add_tensors(SideBySide& both, const std::optional<LastPlace>& unit) {
  both.tensors = compare_tensor_sets(both.base.tensors, both.next.tensors, unit);
  for (const ComparedSide* side : {&both.base, &both.next}) {
    if (side->tensors.not_numbers.empty()) continue;
    both.notes.push_back(fmt::format("{}: no numbers to compare in {}", side->path.string(),
                                     fmt::join(side->tensors.not_numbers, ", ")));
  }
}

Json shape_or_null(const std::optional<Shape>& shape) { return shape ? Json(*shape) : Json(); }

std::vector<KeyDifference> differences_in_values(const SideBySide& both) {
  const bool judged = both.tolerance.has_value();
  std::vector<KeyDifference> differences;
  if (both.losses && both.losses->worst.error() > 0) {
    const LossPair pair = both.losses->parting.value_or(both.losses->worst);
    differences.push_back({fmt::format("loss.{}", pair.step), pair.base, pair.next,
                           judged && both.losses->parting.has_value()});
  }
  if (!both.tensors) return differences;
  for (const TensorGap& gap : both.tensors->compared) {
    if (gap.differing == 0) continue;
    differences.push_back({gap.name, gap.worst.base, gap.worst.next,
                           judged && (gap.not_finite > 0 || gap.relative() > *both.tolerance)});
  }
  for (const UnmatchedTensor& tensor : both.tensors->unmatched) {
    differences.push_back({tensor.name, shape_or_null(tensor.base), shape_or_null(tensor.next),
                           judged && tensor.expected});
  }
  return differences;
}

bool have_a_tensor_in_common(const TensorGaps& gaps) {
  return std::ranges::any_of(gaps.compared,
                             [](const auto& gap) { return element_count(gap.shape) > 0; }) ||
         std::ranges::any_of(gaps.unmatched, [](const auto& one) { return one.base && one.next; });
}

std::string contents_of(const ComparedSide& side) {
  std::vector<std::string> parts;
  if (side.result) parts.emplace_back("a result");
  if (side.study) parts.emplace_back("a study");
  if (side.log && !side.log->losses.empty()) {
    parts.push_back(fmt::format("losses from step {} to {}", side.log->losses.begin()->first,
                                side.log->losses.rbegin()->first));
  }
  if (!side.tensors.files.empty()) {
    parts.push_back("tensors such as " + side.tensors.files.begin()->first);
  }
  if (parts.empty()) parts.emplace_back("no numbers");
  return fmt::format("{} has {}", side.path.string(), fmt::join(parts, " and "));
}

void require_something_in_common(const SideBySide& both) {
  if (both.losses || (both.tensors && have_a_tensor_in_common(*both.tensors))) return;
  throw InputError(
      {},
      fmt::format("there is nothing to compare: {}, but {}", contents_of(both.base),
                  contents_of(both.next)),
      both.base.log && both.next.log
          ? "log the same steps on both sides, or shift NEW's with --step-offset"
          : "name two results, studies or loss logs, or files with datasets of the same paths");
}

}  // namespace

Status SideBySide::status() const {
  return std::ranges::any_of(differences, &KeyDifference::regressed) ? Status::rejected
                                                                     : Status::ok;
}

SideBySide compare_paths(const std::filesystem::path& base, const std::filesystem::path& next,
                         const CompareOptions& options) {
  SideBySide both{open_side(base, options.loss_names), open_side(next, options.loss_names),
                  options.tolerance};
  if (both.base.log && both.next.log) add_losses(both, options.step_offset);
  if (!both.base.tensors.files.empty() && !both.next.tensors.files.empty()) {
    add_tensors(both, options.unit);
  }
  if (both.has_studies()) {
    both.differences = compare_studies(*both.base.study, *both.next.study, both.tolerance);
    if (!std::ranges::is_permutation(both.base.study->varied, both.next.study->varied)) {
      both.notes.emplace_back("the studies vary different keys, so their points may not pair up");
    }
  } else if (both.has_results()) {
    both.differences = compare_results(*both.base.result, *both.next.result, both.tolerance);
  } else {
    require_something_in_common(both);
    both.differences = differences_in_values(both);
  }
  return both;
}

}  // namespace wafersim
