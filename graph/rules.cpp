#include "graph/rules.h"

#include <algorithm>

#include "base/error.h"

namespace wafersim {
namespace {

struct Rule {
  std::string_view name;
  bool (*broken)(const RuleFacts&);
  std::string_view message;
  std::string_view fix;
};

// Evaluation and prediction go over the data once and pad a short batch, so the rules about data
// and steps bind only in training.
constexpr Rule kRules[] = {
    {"mixed-precision-required", [](const RuleFacts& facts) { return !facts.policy.mixed(); },
     "the chip computes in 16 bits with float32 weights, but the precision policy is not mixed",
     "set precision.policy: mixed_float16"},
    {"fixed-batch",
     [](const RuleFacts& facts) { return facts.mode == Mode::train && !facts.drop_remainder; },
     "the program is compiled for one batch size, but the last batch may be short",
     "set data.drop_remainder: true"},
    {"infinite-dataset",
     [](const RuleFacts& facts) { return facts.mode == Mode::train && !facts.repeat; },
     "the chip trains on an endless stream of batches, but the data ends after one pass",
     "set data.repeat: true"},
    {"steps-required",
     [](const RuleFacts& facts) { return facts.mode == Mode::train && !facts.has_steps; },
     "the chip must know how many steps to train for before it starts", "set run.steps"},
};

const Rule& rule_named(std::string_view name) {
  const auto found = std::ranges::find(kRules, name, &Rule::name);
  ensure(found != std::end(kRules), "a chip lists a rule that does not exist");
  return *found;
}

}  // namespace

std::vector<std::string_view> rule_names() {
  std::vector<std::string_view> names;
  for (const Rule& rule : kRules) names.push_back(rule.name);
  return names;
}

std::vector<Finding> check_rules(const RuleFacts& facts, std::span<const std::string> binding) {
  std::vector<Finding> findings;
  for (const std::string& name : binding) {
    const Rule& rule = rule_named(name);
    if (!rule.broken(facts)) continue;
    findings.push_back(
        {.rule = name, .message = std::string(rule.message), .fix = std::string(rule.fix)});
  }
  return findings;
}

}  // namespace wafersim
