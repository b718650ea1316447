#include "session/result/json.h"

#include "session/comparison/side_by_side.h"

namespace wafersim {
namespace {

Json json_of(const KeyDifference& difference) {
  Json json{{"key", difference.key},
            {"base", difference.base},
            {"new", difference.next},
            {"regressed", difference.regressed}};
  if (!difference.point.empty()) json["point"] = difference.point;
  return json;
}

Json json_of(const LossPair& pair) {
  return {{"step", pair.step}, {"base", pair.base}, {"new", pair.next}, {"error", pair.error()}};
}

Json json_of(const LossLog& log) { return {{"name", log.name}, {"steps", log.losses.size()}}; }

Json losses(const SideBySide& both) {
  const LossGap& gap = *both.losses;
  return {{"base", json_of(*both.base.log)},
          {"new", json_of(*both.next.log)},
          {"common_steps", gap.steps},
          {"first_parting", gap.parting ? json_of(*gap.parting) : Json()},
          {"worst", json_of(gap.worst)},
          {"last", json_of(gap.last)},
          {"median_error", gap.median_error}};
}

Json json_of(const TensorGap::Side& side) {
  return {{"nans", side.nans}, {"infinities", side.infinities}};
}

Json json_of(const TensorGap& gap) {
  Json json{{"name", gap.name},
            {"shape", gap.shape},
            {"differing", gap.differing},
            {"differing_not_finite", gap.not_finite},
            {"max_abs_error", gap.max_absolute},
            {"rms_error", gap.rms()},
            {"relative_error", gap.relative()},
            {"max_pointwise_error", gap.max_pointwise},
            {"base", json_of(gap.base)},
            {"new", json_of(gap.next)}};
  if (gap.unit) {
    json["max_ulps"] = gap.max_units;
    json["format"] = gap.unit->format;
  }
  if (gap.differing > 0) json["worst_index"] = gap.worst.index;
  return json;
}

Json json_of(const UnmatchedTensor& tensor) {
  Json json{{"name", tensor.name}};
  if (tensor.base) json["base_shape"] = *tensor.base;
  if (tensor.next) json["new_shape"] = *tensor.next;
  return json;
}

template <typename T>
Json list_of(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(json_of(item));
  return list;
}

}  // namespace

std::string to_json(const SideBySide& both) {
  Json json{{"format_version", kResultFormatVersion},
            {"status", kStatusNames[size_t(both.status())]},
            {"base", both.base.path},
            {"new", both.next.path},
            {"tolerance", number_or_null(both.tolerance)},
            {"differences", list_of(both.differences)}};
  if (both.losses) json["losses"] = losses(both);
  if (both.tensors) {
    json["tensors"] = list_of(both.tensors->compared);
    json["unmatched_tensors"] = list_of(both.tensors->unmatched);
  }
  json["notes"] = both.notes;
  return print(json) + '\n';
}

}  // namespace wafersim
