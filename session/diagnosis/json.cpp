#include "session/diagnosis/json.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "session/diagnosis/wording.h"

namespace wafersim {
namespace {

void add_profile(const Profile& profile, Json& json) {
  if (profile.headroom_bits) {
    json["headroom_bits"] = *profile.headroom_bits;
    json["largest_inside"] = profile.largest_inside;
    json["shadow_largest_inside"] = profile.shadow_largest_inside;
  }
  if (profile.error.count == 0) return;
  json["largest"] = profile.error.largest;
  json["shadow_largest"] = profile.error.reference_largest;
  json["error"] = profile.error.relative();
  json["inherited_error"] = profile.inherited.relative();
  json["added_error"] = profile.added.relative();
  json["exponents"] = json_of(profile.exponents);
  json["shadow_exponents"] = json_of(profile.shadow_exponents);
}

Json json_of(const Witness& witness) {
  return {{"op", witness.op},
          {"operands", witness.operands},
          {"exact", witness.exact},
          {"result", witness.result}};
}

Json json_of(const Fault& fault, const Result& result) {
  Json json{{"rule", name_of(fault.rule)},
            {"harmful", fault.is_harmful},
            {"step", fault.step},
            {"layer", result.layers[fault.layer].name},
            {"phase", name_of(fault.phase)},
            {"format", name_of(fault.format)}};
  json.update(json_of(fault.witness));
  if (fault.consequence) json["consequence"] = json_of(*fault.consequence);
  return json;
}

Json settings_of(const Cure& cure) {
  Json json = Json::object();
  for (const auto& [key, value] : cure.changes) json[key] = value;
  return json;
}

Json json_of(const FormatTrial& trial) {
  Json json{{"policy", trial.policy},
            {"overflows", trial.counts.overflows},
            {"underflows", trial.counts.underflows},
            {"nans", trial.counts.nans},
            {"output_error", trial.output_error}};
  if (trial.loss) json["loss"] = *trial.loss;
  if (trial.update_error) json["update_error"] = *trial.update_error;
  return json;
}

}  // namespace

Json json_of(const ExponentHistogram& histogram) {
  std::span<const int64_t> counts = histogram.binades;
  int lowest = ExponentHistogram::kLowest;
  for (; !counts.empty() && counts.front() == 0; ++lowest) counts = counts.subspan(1);
  while (!counts.empty() && counts.back() == 0) counts = counts.first(counts.size() - 1);
  return {{"lowest", counts.empty() ? 0 : lowest},
          {"counts", std::vector(counts.begin(), counts.end())},
          {"zeros", histogram.zeros},
          {"not_finite", histogram.not_finite}};
}

void add_diagnosis(const Result& result, Json& json) {
  const Diagnosis& diagnosis = *result.diagnosis;
  for (size_t layer = 0; layer < diagnosis.layers.size(); ++layer) {
    for (const Quantity quantity : kQuantities) {
      add_profile(diagnosis.layers[layer][quantity], json["layers"][layer][name_of(quantity)]);
    }
  }

  Json own{{"steps_examined", diagnosis.steps_examined}, {"faults", Json::array()}};
  for (const Fault& fault : diagnosis.faults) own["faults"].push_back(json_of(fault, result));
  if (const Cure* cure = diagnosis.cure()) {
    own["cure"] = {{"set", settings_of(*cure)}, {"flags", as_flags(cure->changes)}};
    if (cure->final_loss) own["cure"]["final_loss"] = *cure->final_loss;
  }
  own["failed_cures"] = Json::array();
  for (const Cure& cure : diagnosis.cures) {
    if (!cure.worked)
      own["failed_cures"].push_back({{"set", settings_of(cure)}, {"outcome", cure.outcome}});
  }
  own["formats_step"] = diagnosis.formats_step;
  own["formats"] = Json::array();
  for (const FormatTrial& trial : diagnosis.formats) own["formats"].push_back(json_of(trial));
  json["diagnosis"] = std::move(own);
}

}  // namespace wafersim
