#include "session/energy/json.h"

namespace wafersim {
namespace {

Json json_of(const ChipArea& area) {
  const TileArea& tile = area.tile;
  return {{"mm2", area.mm2},
          {"tile_mm2", tile.total()},
          {"tile",
           {{"sram", tile.sram},
            {"datapath", tile.datapath},
            {"control", tile.control},
            {"router", tile.router}}}};
}

/// While a pipeline fills or drains, the chip only idles for longer.
double joules_of_run(const Energy& energy, const Result& result) {
  if (!result.performance) return energy.joules;
  const auto steps = double(result.performance->steps);
  const double filling = result.performance->seconds - steps * energy.seconds;
  return steps * energy.joules + filling * energy.idle_watts;
}

Json json_of(const Energy& energy, const Result& result) {
  Json json{{"watts", energy.watts()}, {"idle_watts", energy.idle_watts}};
  if (result.model) json["joules_per_sample"] = energy.joules / double(result.model->batch_size);
  json["joules_per_step"] = energy.joules;
  json["joules"] = joules_of_run(energy, result);
  if (result.performance) {
    json["flops_per_joule"] = result.performance->flops_per_second / energy.watts();
  }
  for (const auto& [name, joules, count] : energy.events) {
    json["by_event"][name] = {{"count", count}, {"joules", joules}};
  }
  for (const Energy::Part& cause : energy.idle) json["idle"][cause.name]["joules"] = cause.joules;
  return json;
}

}  // namespace

void add_energy_and_area(const Result& result, Json& json) {
  if (result.area) json["area"] = json_of(*result.area);
  if (!result.energy) return;
  json["energy"] = json_of(*result.energy, result);
  for (size_t i = 0; i < result.layers.size(); ++i) {
    json["layers"][i]["joules_per_sample"] =
        result.energy->joules_by_layer[i] / double(result.model->batch_size);
  }
}

}  // namespace wafersim
