#include "graph/rules.h"

#include <doctest/doctest.h>

namespace wafersim {
namespace {

using Names = std::vector<std::string>;

const Policy kMixed{"mixed_float16", kFloat16, kFloat32};
const Names kAllRules{"mixed-precision-required", "fixed-batch", "infinite-dataset",
                      "steps-required"};

Names broken(const RuleFacts& facts, const Names& binding = kAllRules) {
  Names rules;
  for (const Finding& finding : check_rules(facts, binding)) {
    CHECK(finding.severity == Finding::Severity::error);
    CHECK_FALSE(finding.fix.empty());
    rules.push_back(finding.rule);
  }
  return rules;
}

TEST_CASE("each rule can be broken alone") {
  CHECK(broken({.policy = kMixed}).empty());
  CHECK(broken({}) == Names{"mixed-precision-required"});
  CHECK(broken({.policy = {"float16", kFloat16, kFloat16}}) == Names{"mixed-precision-required"});
  CHECK(broken({.policy = kMixed, .drop_remainder = false}) == Names{"fixed-batch"});
  CHECK(broken({.policy = kMixed, .repeat = false}) == Names{"infinite-dataset"});
  CHECK(broken({.policy = kMixed, .has_steps = false}) == Names{"steps-required"});
}

TEST_CASE("all findings come at once, of the rules that bind") {
  RuleFacts facts{.drop_remainder = false, .repeat = false, .has_steps = false};
  CHECK(broken(facts) == kAllRules);
  CHECK(broken(facts, {"fixed-batch"}) == Names{"fixed-batch"});
  for (Mode mode : {Mode::eval, Mode::predict}) {
    facts.mode = mode;
    CHECK(broken(facts) == Names{"mixed-precision-required"});
  }
}

}  // namespace
}  // namespace wafersim
