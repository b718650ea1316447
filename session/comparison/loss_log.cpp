#include "session/comparison/loss_log.h"

#include <algorithm>
#include <string_view>

#include "base/nearest.h"
#include "base/text.h"

namespace wafersim {
namespace {

/// What frameworks call the training loss, in letters alone. The loss of single steps comes first.
constexpr std::string_view kLossNames[] = {"loss",      "batchloss", "trainlossstep",
                                           "trainloss", "losstrain", "trainingloss",
                                           "totalloss", "epochloss"};
/// Of other things that have `loss` in their names. Weights & Biases adds the bounds of a curve.
constexpr std::string_view kOtherMarks[] = {"scal", "val", "test", "__min", "__max"};

std::string letters_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters,
                [](char c) { return std::string_view(" _-/.").find(c) != std::string::npos; });
  return letters;
}

bool may_be_loss(const std::string& name) {
  const std::string lower = lower_case(name);
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  return has("loss") && std::ranges::none_of(kOtherMarks, has);
}

std::vector<size_t> places_of(std::span<const std::string> names, const auto& fits) {
  std::vector<size_t> places;
  for (size_t i = 0; i < names.size(); ++i) {
    if (fits(names[i])) places.push_back(i);
  }
  return places;
}

std::vector<size_t> likely_losses(std::span<const std::string> names) {
  for (const std::string_view usual : kLossNames) {
    auto found = places_of(names, [&](const auto& name) { return letters_of(name) == usual; });
    if (!found.empty()) return found;
  }
  return places_of(names, may_be_loss);
}

}  // namespace

void LossLog::restart_at(int64_t step) {
  const auto first = losses.lower_bound(step);
  abandoned += std::distance(first, losses.end());
  losses.erase(first, losses.end());
}

size_t choose_loss(std::span<const std::string> names, std::span<const std::string> wanted,
                   const Origin& origin) {
  if (!wanted.empty()) {
    const auto found = std::ranges::find_first_of(wanted, names);
    if (found != wanted.end()) return std::ranges::find(names, *found) - names.begin();
    throw InputError(origin, "has nothing named " + in_quotes(wanted.back()),
                     "give --loss once for each log; " + suggest(wanted.back(), names));
  }
  const std::vector<size_t> likely = likely_losses(names);
  if (likely.size() == 1) return likely.front();
  throw InputError(origin,
                   likely.empty() ? "has nothing that is named as a training loss"
                                  : "has several curves that may be the training loss",
                   "name it with --loss; " + suggest("", names));
}

}  // namespace wafersim
