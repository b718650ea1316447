#include "graph/import/operators/draft.h"

#include <algorithm>

namespace wafersim::operators {

const Argument* Draft::find(std::string_view key) const {
  const auto found = std::ranges::find(arguments, key, &decltype(arguments)::value_type::first);
  return found == arguments.end() ? nullptr : &found->second;
}

void Draft::remove(std::string_view key) {
  std::erase_if(arguments, [&](const auto& entry) { return entry.first == key; });
}

void Draft::set(const std::string& key, Argument value) {
  remove(key);
  arguments.emplace_back(key, std::move(value));
}

void Draft::set_formula(Formula given) {
  const std::vector<std::string> names = given.variables();
  formula = std::move(given);
  inputs.clear();
  for (const std::string& variable : names) {
    const std::optional<int> layer = layer_of({.variable = variable});
    if (layer && std::ranges::count(inputs, *layer) == 0) inputs.push_back(*layer);
  }
  std::erase_if(own,
                [&](const OwnArray& each) { return std::ranges::count(names, each.name) == 0; });
}

Formula variable_of(int layer) { return {.variable = '#' + std::to_string(layer)}; }

std::optional<int> layer_of(const Formula& variable) {
  if (!variable.variable.starts_with('#')) return {};
  return std::stoi(variable.variable.substr(1));
}

void make_normalization(Draft& draft, const Argument& axis, double epsilon, bool centred) {
  draft.type = centred ? "layer_normalization" : "rms_normalization";
  draft.formula.reset();
  draft.arguments = {{"epsilon", epsilon}, {"scale", false}};
  if (centred) draft.set("center", false);
  if (axis != Argument(int64_t{-1})) draft.set("axis", axis);
}

std::vector<int> count_readers(const Drafts& drafts, const std::vector<int>& outputs) {
  std::vector<int> readers(drafts.size());
  for (const int output : outputs) ++readers[output];
  for (size_t layer = drafts.size(); layer-- > 0;) {
    if (readers[layer] == 0) continue;
    for (const int input : drafts[layer].inputs) ++readers[input];
    for (const auto& [weight, source] : drafts[layer].computed) ++readers[source];
  }
  return readers;
}

}  // namespace wafersim::operators
