#include "cli/study/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <set>

#include "base/units.h"
#include "base/yaml_tree.h"
#include "session/comparison/points_table.h"

namespace wafersim {
namespace {

constexpr size_t kMostVariedKeys = 64;
constexpr size_t kMostValuesInRange = 10'000;
constexpr char kHowToVary[] = "write it like data.batch_size: [32, 64], with the whole dotted key";

/// Fifteen digits hide the rounding of 0.1 + 0.2.
Setting number_at(const Setting& range, double number) {
  YamlNode node{YamlNode::Kind::scalar, range.origin(), range.node().folder};
  node.text = fmt::format("{:.15g}", number);
  return Setting(std::make_shared<const YamlNode>(std::move(node)));
}

/// `{from: 1, to: 9, step: 2}` or `{from: 1, to: 16, factor: 2}`.
std::vector<Setting> values_in_range(const Setting& setting) {
  Section range(setting);
  if (!range.find("from") && !range.find("to")) {
    setting.refuse("expected a list of values, or a range with `from` and `to`", kHowToVary);
  }
  const double from = range.require("from").number();
  const double to = range.require("to").number(from, std::numeric_limits<double>::max());
  const auto step = range.find("step");
  const auto factor = range.find("factor");
  range.finish();
  if (step && factor) setting.refuse("a range has a step or a factor", "remove one of them");
  const double stride = step ? step->number() : factor ? factor->number() : 1;
  if (factor ? stride <= 1 || from <= 0 : stride <= 0) {
    setting.refuse("this range never rises",
                   "give a step above 0, or start above 0 with a factor above 1");
  }

  std::vector<Setting> values;
  while (true) {
    const auto place = double(values.size());
    const double number = factor ? from * std::pow(stride, place) : from + stride * place;
    if (number - to > 1e-12 * std::max(std::abs(from), std::abs(to))) return values;
    if (values.size() == kMostValuesInRange) {
      setting.refuse(fmt::format("has more than {} values", format_exact(kMostValuesInRange)),
                     "give it a larger `step` or `factor`");
    }
    values.push_back(number_at(setting, number));
  }
}

std::vector<Setting> filled_list(const Setting& list) {
  std::vector<Setting> items = list.items();
  if (items.empty()) list.refuse("the list is empty", "put something in it, or remove it");
  return items;
}

std::vector<Assignments> axis_of_key(const std::string& key, const Setting& values) {
  if (!values.is_list() && !values.is_map()) values.refuse("expected a list of values", kHowToVary);
  std::vector<Assignments> axis;
  for (const Setting& value : values.is_map() ? values_in_range(values) : filled_list(values)) {
    axis.push_back({{key, value}});
  }
  return axis;
}

/// The same for two choices that set the same.
std::string meaning_of(const Assignments& choice) {
  nlohmann::json sorted;
  for (const auto& [key, value] : choice) {
    sorted[key] = nlohmann::json(json_value(value));
  }
  return plain_text(sorted);
}

}  // namespace

Assignments assignments_in(const Setting& map) {
  Assignments all;
  const Section checked(map);
  for (const YamlNode::Child& child : checked.setting().node().children) {
    // yaml-cpp places an empty value at whatever follows it.
    YamlNode value = *child.value;
    if (value.kind == YamlNode::Kind::null) value.origin = child.origin;
    all.emplace_back(child.name, Setting(std::make_shared<const YamlNode>(std::move(value)),
                                         map.key() + '.' + child.name));
  }
  return all;
}

Json json_value(const Setting& setting) {
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  const YamlNode& node = setting.node();
  if (setting.is_null()) return {};
  if (setting.is_number()) {
    const double number = setting.number();
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p63;
    return is_whole ? Json(setting.integer(-kLargest, kLargest)) : Json(number);
  }
  if (node.kind == YamlNode::Kind::scalar) {
    const bool is_boolean = !node.quoted && (node.text == "true" || node.text == "false");
    return is_boolean ? Json(setting.boolean()) : Json(node.text);
  }
  Json json = setting.is_list() ? Json::array() : Json::object();
  for (const YamlNode::Child& child : node.children) {
    (setting.is_list() ? json.emplace_back() : json[child.name]) = json_value(Setting(child.value));
  }
  return json;
}

Space::Space(Section& study) {
  if (const auto listed = study.find("points")) {
    Axis axis;
    for (const Setting& point : filled_list(*listed)) axis.push_back(assignments_in(point));
    add_axis(axis);
  }
  for (const auto& [key, values] : assignments_in(study.section("vary").setting())) {
    add_axis(axis_of_key(key, values));
  }

  double combinations = 1;
  for (const Axis& axis : axes_) combinations *= double(axis.size());
  const auto sample = study.find("sample");
  const int64_t wanted = sample ? sample->integer(1, kMostPoints) : kMostPoints;
  const int64_t seed = study.integer("seed", 0, 0, std::numeric_limits<int64_t>::max());
  is_sampled_ = combinations > double(wanted);
  if (is_sampled_ && !sample) {
    study.require("vary").refuse(
        fmt::format("there are {:.6g} combinations, and a study has at most {} points",
                    combinations, format_exact(kMostPoints)),
        "add `sample: 1000` to run a random sample of them");
  }
  is_sampled_ ? draw(wanted, seed) : list_all();
}

Assignments Space::operator[](size_t point) const {
  Assignments all;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    const Assignments& choice = axes_[axis][points_[point][axis]];
    all.insert(all.end(), choice.begin(), choice.end());
  }
  return all;
}

void Space::add_axis(const Axis& axis) {
  const auto of_other_axes = std::ssize(keys_);
  std::set<std::string> seen;
  Axis& distinct = axes_.emplace_back();
  for (const Assignments& choice : axis) {
    if (seen.insert(meaning_of(choice)).second) distinct.push_back(choice);
    for (const auto& [key, value] : choice) {
      const auto place = std::ranges::find(keys_, key) - keys_.begin();
      if (place < of_other_axes) {
        value.refuse("`points` sets this key too", "keep it in one of `points` and `vary`");
      }
      if (place == std::ssize(keys_)) keys_.push_back(key);
      if (keys_.size() > kMostVariedKeys) {
        value.refuse(fmt::format("a study varies at most {} keys", kMostVariedKeys),
                     "move those that stay the same to `set`");
      }
    }
  }
}

void Space::list_all() {
  points_ = {Places()};
  for (const Axis& axis : axes_) {
    std::vector<Places> longer;
    for (const Places& start : points_) {
      for (uint32_t place = 0; place < axis.size(); ++place) {
        longer.emplace_back(start).push_back(place);
      }
    }
    points_ = std::move(longer);
  }
}

/// A larger sample begins with the draws of a smaller one, and so reuses its points.
void Space::draw(size_t count, uint64_t seed) {
  // The standard fixes this engine's numbers, but not those of its distributions.
  std::mt19937_64 random(seed);
  std::set<Places> drawn;
  while (drawn.size() < count) {
    Places places;
    for (const Axis& axis : axes_) places.push_back(uint32_t(random() % axis.size()));
    drawn.insert(std::move(places));
  }
  points_.assign(drawn.begin(), drawn.end());
}

}  // namespace wafersim
