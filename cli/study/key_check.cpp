#include "cli/study/key_check.h"

#include <algorithm>
#include <exception>
#include <map>
#include <numeric>
#include <set>

#include "base/unknown_key.h"
#include "base/yaml_tree.h"
#include "session/workload/workload.h"

namespace wafersim {
namespace {

/// Of the points that set a key. It may be known only with some values of another, such as a chip.
constexpr int kTriesForKey = 32;

struct KeyTrial {
  int tries = 0;
  bool passed = false;
  std::exception_ptr unknown;

  bool is_open() const { return !passed && tries < kTriesForKey; }
};

void add_keys_within(const std::string& key, const YamlNode& value, std::set<std::string>& keys) {
  if (value.children.empty()) keys.insert(key);
  for (size_t i = 0; i < value.children.size(); ++i) {
    const YamlNode::Child& child = value.children[i];
    const std::string part = value.kind == YamlNode::Kind::map ? child.name : std::to_string(i);
    add_keys_within(key + '/' + part, *child.value, keys);
  }
}

/// The keys of a point, with those inside its maps. The empty one stands for what all points share.
std::set<std::string> keys_set_by(const Assignments& point) {
  std::set<std::string> keys{""};
  for (const auto& [key, value] : point) add_keys_within(key, value.node(), keys);
  return keys;
}

/// A step that comes to every point once, and soon to every value of each key.
size_t scattering_step(size_t points) {
  auto step = size_t(0.618 * double(points));
  while (std::gcd(step, points) != 1) ++step;
  return step;
}

}  // namespace

void check_keys(const Study& study) {
  const size_t points = study.space.size();
  const size_t step = scattering_step(points);
  std::map<std::string, KeyTrial> trials;
  std::exception_ptr first_fault;
  std::set<std::string> faults;
  for (size_t i = 0; i < points; ++i) {
    const Assignments point = study.space[i * step % points];
    std::vector<KeyTrial*> own;
    for (const std::string& key : keys_set_by(point)) own.push_back(&trials[key]);
    if (std::ranges::none_of(own, &KeyTrial::is_open)) continue;
    for (KeyTrial* trial : own) ++trial->tries;
    try {
      read_any_workload(study.document(point));
      for (KeyTrial* trial : own) trial->passed = true;
    } catch (const InputError& fault) {
      faults.insert(fault.problem());
      if (!first_fault) first_fault = std::current_exception();
      if (dynamic_cast<const UnknownKey*>(&fault) == nullptr) continue;
      for (KeyTrial* trial : own) trial->unknown = std::current_exception();
    }
  }

  for (const auto& [key, trial] : trials) {
    if (!trial.passed && trial.unknown) std::rethrow_exception(trial.unknown);
  }
  const KeyTrial& shared = trials[""];
  if (!shared.passed && (faults.size() == 1 || size_t(shared.tries) == points)) {
    std::rethrow_exception(first_fault);
  }
}

}  // namespace wafersim
