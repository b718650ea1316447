#include "session/workload/rules.h"

#include <doctest/doctest.h>

#include "tests/session/workloads.h"

namespace wafersim {
namespace {

using RuleNames = std::vector<std::string>;

RuleNames broken_rules(const Workload& workload) {
  RuleNames rules;
  for (const Finding& finding : check_rules(workload)) {
    CHECK(finding.severity == Finding::Severity::error);
    CHECK_FALSE(finding.fix.empty());
    rules.push_back(finding.rule);
  }
  return rules;
}

TEST_CASE_FIXTURE(Scratch, "each rule can be broken alone, and its remedy mends it") {
  CHECK(broken_rules(small_workload(*this)).empty());
  const auto breaks = [&](std::string_view key, std::string_view value, const std::string& rule) {
    CHECK(broken_rules(small_workload(*this, {{key, value}})) == RuleNames{rule});
    const Remedy remedy = remedy_for(rule).value();
    CHECK(broken_rules(small_workload(*this, {{key, value}, {remedy.key, remedy.value}})).empty());
  };
  breaks("precision.policy", "float32", "mixed-precision-required");
  breaks("precision.policy", "float16", "mixed-precision-required");
  breaks("data.drop_remainder", "false", "fixed-batch");
  breaks("data.repeat", "false", "infinite-dataset");
  breaks("run.steps", "null", "steps-required");
}

TEST_CASE_FIXTURE(Scratch, "all findings come at once, of the rules that bind") {
  Workload workload = small_workload(*this, {{"precision.policy", "float32"},
                                             {"data.drop_remainder", "false"},
                                             {"data.repeat", "false"},
                                             {"run.steps", "null"}});
  CHECK(broken_rules(workload) ==
        RuleNames{"mixed-precision-required", "fixed-batch", "infinite-dataset", "steps-required"});
  for (const Mode mode : {Mode::eval, Mode::predict}) {
    workload.run.mode = mode;
    CHECK(broken_rules(workload) == RuleNames{"mixed-precision-required"});
  }
  workload.run.mode = Mode::train;
  workload.chip.rules = {"fixed-batch"};
  CHECK(broken_rules(workload) == RuleNames{"fixed-batch"});
}

}  // namespace
}  // namespace wafersim
