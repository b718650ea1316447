#include "session/comparison/gate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

namespace wafersim {
namespace {

/// No way of answering no is worse than another, but to give no answer is.
int badness(Status status) {
  if (status == Status::ok) return 0;
  return status == Status::bad_input || status == Status::internal_error ? 2 : 1;
}

bool has_risen(const KeyDifference& difference, double tolerance) {
  if (!difference.base.is_number()) return false;
  if (!difference.next.is_number()) return true;
  const auto base = difference.base.get<double>();
  return difference.next.get<double>() - base > tolerance * std::abs(base);
}

/// The keys of BASE and then those that only NEW has, each with both values.
std::vector<KeyDifference> paired(const StoredResult& base, const StoredResult& next) {
  std::vector<KeyDifference> pairs;
  std::map<std::string_view, size_t> places;
  const auto pair_of = [&](const std::string& key) -> KeyDifference& {
    const auto [place, is_new] = places.try_emplace(key, pairs.size());
    if (is_new) pairs.push_back({key});
    return pairs[place->second];
  };
  for (const auto& [key, value] : base.values) pair_of(key).base = value;
  for (const auto& [key, value] : next.values) pair_of(key).next = value;
  return pairs;
}

}  // namespace

std::vector<KeyDifference> compare_results(const StoredResult& base, const StoredResult& next,
                                           Tolerance tolerance) {
  std::vector<KeyDifference> differences = paired(base, next);
  std::erase_if(differences, [](const KeyDifference& pair) {
    return pair.base == pair.next || pair.key.starts_with("host.") ||
           pair.key.starts_with("files.");
  });
  if (!tolerance) return differences;
  for (KeyDifference& difference : differences) {
    if (difference.key == "status") {
      difference.regressed = badness(next.status) > badness(base.status);
    } else if (std::ranges::count(kGatedKeys, difference.key) > 0) {
      difference.regressed = has_risen(difference, *tolerance);
    }
  }
  return differences;
}

}  // namespace wafersim
