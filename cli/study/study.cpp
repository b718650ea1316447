#include "cli/study/study.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/area.h"
#include "base/shipped.h"
#include "base/text_file.h"
#include "base/yaml_tree.h"
#include "cli/study/choice.h"
#include "cli/study/objectives.h"
#include "session/workload/workload.h"

namespace wafersim {
namespace {

constexpr char kWorkloadKey[] = "workload";
constexpr std::string_view kHeldKeys[] = {"area.mm2"};

bool varies(const Study& study, std::string_view key) {
  return std::ranges::count(study.space.keys(), key) > 0;
}

void open_workload(const Setting& name, Study& study) {
  if (study.workloads.contains(name.text())) return;
  study.workloads.emplace(
      name.text(),
      WorkloadDocument::open(name.text(), study.source.file.parent_path(), name.origin()));
}

/// The study's own `workload` is for the points that name none.
void open_workloads(Section& top, Study& study) {
  bool needs_own = !varies(study, kWorkloadKey);
  for (size_t i = 0; varies(study, kWorkloadKey) && i < study.space.size(); ++i) {
    const Assignments point = study.space[i];
    const auto named = std::ranges::find(point, kWorkloadKey, &Assignments::value_type::first);
    needs_own |= named == point.end();
    if (named != point.end()) open_workload(named->second, study);
  }
  if (!needs_own && !top.find(kWorkloadKey) && !top.find("hold")) return;
  const Setting own = top.require(kWorkloadKey);
  study.outline.workload = own.text();
  open_workload(own, study);
}

void add_flags(Study& study) {
  for (const auto& [key, value] : study.source.flags) {
    if (varies(study, key)) value.refuse("the study varies " + key, "leave the flag out");
    study.fixed.emplace_back(key, value);
  }
}

double area_to_hold(const Setting& hold, const Study& study) {
  if (varies(study, kWidthKey) || varies(study, kHeightKey)) {
    hold.refuse("the fabric's size follows from the area, so it cannot be varied too",
                "move the width and the height to `set`, or remove `hold`");
  }
  return std::visit([](const auto& workload) { return area_of(workload.chip).mm2; },
                    read_any_workload(study.document({})));
}

}  // namespace

StudySource StudySource::open(const std::string& name_or_file, Assignments flags) {
  const auto file = shipped_or_own_file(Shipped::study, name_or_file, name_or_file, {});
  return {file, read_text_file(file, kMostYamlBytes), std::move(flags)};
}

WorkloadDocument Study::document(const Assignments& point) const {
  const auto named = std::ranges::find(point, kWorkloadKey, &Assignments::value_type::first);
  WorkloadDocument changed =
      workloads.at(named == point.end() ? outline.workload : named->second.text());
  for (const auto& [key, value] : fixed) changed.set(key, value);
  for (const auto& [key, value] : point) {
    if (key != kWorkloadKey) changed.set(key, value);
  }
  return changed;
}

Study read_study(const StudySource& source) {
  Section top(Setting::parse(source.text, source.file, source.file.parent_path()));
  Study study{source,
              {top.text("name", source.file.stem().string()), top.text("description", "")},
              Space(top),
              assignments_in(top.section("set").setting())};
  study.outline.sampled = study.space.is_sampled();
  study.outline.objectives = read_objectives(top.section("objectives"), study.space.keys());
  if (const auto choice = top.find("choose")) {
    study.outline.choice = read_choice(*choice, study.space.keys());
  }
  const auto hold = top.find("hold");
  top.find(kWorkloadKey);
  top.finish();

  open_workloads(top, study);
  add_flags(study);
  if (hold) {
    study.outline.hold = kHeldKeys[hold->choice(kHeldKeys)];
    study.held_mm2 = area_to_hold(*hold, study);
  }
  return study;
}

}  // namespace wafersim
