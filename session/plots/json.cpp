#include "session/result/json.h"

#include <algorithm>
#include <cmath>

#include "fabric/bandwidth.h"
#include "session/diagnosis/json.h"
#include "session/plots/plots.h"

namespace wafersim {
namespace {

/// Cycles and bytes need no fraction, which would triple the size of the file.
Json whole(double number) { return number < 0x1p62 ? Json(std::llround(number)) : Json(number); }

Json chip_json(const Chip& chip) {
  const FabricSpec& fabric = chip.fabric;
  Json json{{"width", fabric.width}, {"height", fabric.height}, {"clock_hz", chip.clock_hz}};
  if (fabric.router == RouterKind::packet) return json;
  json["off_chip_bytes_per_second"] =
      chip.hbm.bytes > 0 ? chip.hbm.bytes_per_second : chip.io.bytes_per_second;
  json["ramp_bytes_per_second"] = kWaveletBytes * chip.clock_hz / FabricRates(chip).link_cycles;
  return json;
}

Json map_json(const HeatMap& map, bool is_measured) {
  Json values = Json::array();
  for (const HeatMap::Row& row : map.values) {
    Json& line = values.emplace_back(Json::array());
    for (const float value : row) line.push_back(whole(value));
  }
  return {{"measured", is_measured},
          {"block", map.block},
          {"rows", map.row_classes},
          {"columns", map.column_classes},
          {"values", std::move(values)}};
}

/// A list for each field, which is far shorter than an object for each slice.
Json track_json(const Track& track) {
  Json json{{"name", track.name}};
  Cycle free_at = 0;
  for (const TimeSlice& slice : track.slices) {
    json["gap"].push_back(slice.start - free_at);
    json["cycles"].push_back(slice.end - slice.start);
    json["step"].push_back(slice.step);
    json["layer"].push_back(slice.layer);
    json["micro_batch"].push_back(slice.micro_batch);
    json["cause"].push_back(int(slice.bound.largest()));
    json["parts"].push_back(slice.is_mixed ? -slice.parts : slice.parts);
    free_at = slice.end;
  }
  return json;
}

Json timeline_json(const Timeline& timeline) {
  Json json{{"steps", timeline.steps}, {"resolution", timeline.resolution}};
  for (int cause = 0; cause < kBottlenecks; ++cause) {
    json["causes"].push_back(name_of(Bottleneck(cause)));
  }
  for (const Track& track : timeline.tracks) json["tracks"].push_back(track_json(track));
  return json;
}

void add_exponents(const Exponents& exponents, const NumericsSpec& numerics, Json& json) {
  for (size_t i = 0; i < exponents.layers.size(); ++i) {
    const auto& [format, histograms] = exponents.layers[i];
    const std::string name = numerics.name_of(format);
    json["formats"][name] = {{"least_exponent", format.least_exponent()},
                             {"min_exponent", format.min_exponent()},
                             {"largest", format.largest()}};
    Json& layer = json["layers"][i];
    layer["format"] = name;
    for (const Quantity quantity : kQuantities) {
      Json histogram = json_of(histograms[quantity]);
      if (histogram != json_of(ExponentHistogram()))
        layer[name_of(quantity)] = std::move(histogram);
    }
  }
}

}  // namespace

std::string to_json(const Plots& plots) {
  Json json{{"format_version", kPlotsFormatVersion}, {"chip", chip_json(plots.chip)}};
  for (const auto& [name, is_measured, map] : plots.maps) {
    json["maps"][name] = map_json(map, is_measured);
  }
  if (!plots.timeline.tracks.empty()) json["timeline"] = timeline_json(plots.timeline);
  for (const auto& [flops, bytes] : plots.layers) {
    json["layers"].push_back({{"flops", whole(flops)},
                              {"off_chip_bytes", whole(bytes.off_chip)},
                              {"ramp_bytes", whole(bytes.into_pes)}});
  }
  if (plots.exponents) add_exponents(*plots.exponents, plots.chip.numerics, json);
  return print_on_one_line(json) + '\n';
}

}  // namespace wafersim
