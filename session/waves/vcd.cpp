#include "session/waves/vcd.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/units.h"
#include "session/storage/storing.h"
#include "sim/waves/waves.h"

namespace wafersim {
namespace {

constexpr int kDefaultSide = 4;
constexpr int64_t kMostTiles = 1024;
/// The file is made in memory, and a busy tile adds about 100 bytes in each cycle.
constexpr int64_t kMostTileCycles = int64_t{1} << 22;
constexpr Cycle kLatestCycle = Cycle{1} << 56;
/// About twenty seconds.
constexpr int64_t kDefaultEffort = 150'000'000;

/// A list, or the text of a flag, which has the same numbers without the brackets.
std::vector<Setting> listed_numbers(const Setting& setting, size_t count, std::string_view form) {
  std::vector<Setting> numbers;
  if (setting.is_list()) {
    numbers = setting.items();
  } else if (!setting.is_map() &&
             setting.text().find_first_not_of("0123456789_, ") == std::string::npos) {
    numbers = Setting::parse('[' + setting.text() + ']', setting.origin().source).items();
  }
  if (numbers.size() != count) {
    setting.refuse(fmt::format("expected {} numbers", count), fmt::format("write {}", form));
  }
  return numbers;
}

/// The host's ports are a row beyond the last of the fabric.
Rect read_tiles(const Setting& setting, const FabricSpec& fabric) {
  const std::vector<Setting> numbers = listed_numbers(setting, 4, "X,Y,WIDTH,HEIGHT, like 0,0,4,4");
  const Rect tiles{int(numbers[0].integer(0, fabric.width - 1)),
                   int(numbers[1].integer(0, fabric.height)),
                   int(numbers[2].integer(1, kMostTiles)), int(numbers[3].integer(1, kMostTiles))};
  if (tiles.area() > kMostTiles) {
    setting.refuse(fmt::format("that is {} tiles", tiles.area()),
                   fmt::format("choose at most {}", kMostTiles));
  }
  return tiles;
}

VcdSettings::Span read_cycles(const Setting& setting, int64_t tiles) {
  const std::vector<Setting> ends = listed_numbers(setting, 2, "FIRST,LAST, like 0,5000");
  const Cycle first = ends[0].integer(0, kLatestCycle);
  const Cycle last = ends[1].integer(first, kLatestCycle);
  if (const Cycle most = kMostTileCycles / tiles; last - first >= most) {
    setting.refuse(fmt::format("a file holds at most {} cycles of {} tiles", most, tiles),
                   "choose fewer cycles, or fewer tiles");
  }
  return {first, last};
}

/// Without a choice of tiles, those at the corner of `busy`.
void record_and_store(const VcdSettings& asked, Size grid, Point busy, Result& result,
                      const auto& record) {
  const Rect wanted = asked.tiles.value_or(Rect{busy.x, busy.y, kDefaultSide, kDefaultSide});
  WaveWindow window{wanted.intersection(Rect::of(grid))};
  if (window.tiles.empty()) {
    return result.warn(
        "vcd-empty", "no waveforms were written, since the run uses none of run.vcd_tiles",
        fmt::format("choose tiles within the first {} x {}", grid.width, grid.height));
  }
  window.first = asked.cycles ? asked.cycles->first : 0;
  window.last = asked.cycles ? asked.cycles->last : kMostTileCycles / window.tiles.area() - 1;
  if (!asked.cycles) window.most_effort = kDefaultEffort;

  const Waves waves = record(window);
  store_file(result, asked.file, waves.vcd, &Result::Files::vcd);
  if (waves.last < window.first) {
    result.warn("vcd-empty",
                fmt::format("the waveforms are empty, since these tiles work for only {} cycles",
                            format_exact(waves.last + 1)),
                "choose other run.vcd_tiles, or earlier run.vcd_cycles");
  } else if (waves.is_cut && !asked.cycles) {
    result.warn("vcd-cut",
                fmt::format("the waveforms end with cycle {}, and the work goes on",
                            format_exact(waves.last)),
                "choose the cycles with --vcd-cycles FIRST,LAST");
  }
}

}  // namespace

std::optional<VcdSettings> read_vcd_settings(Section& run, const Chip& chip) {
  const auto file = run.find("vcd");
  const auto tiles = run.find("vcd_tiles");
  const auto cycles = run.find("vcd_cycles");
  if (!file) {
    if (const auto& stray = tiles ? tiles : cycles)
      stray->refuse("no waveforms are asked for", "add --vcd FILE, or run.vcd");
    return std::nullopt;
  }
  VcdSettings settings{file->path()};
  std::error_code ignored;
  if (!settings.file.has_filename() || is_directory(settings.file, ignored))
    file->refuse("that is a folder", "name a file, such as waves.vcd");
  if (tiles) settings.tiles = read_tiles(*tiles, chip.fabric);
  const int64_t count =
      settings.tiles ? settings.tiles->area() : int64_t{kDefaultSide} * kDefaultSide;
  if (cycles) settings.cycles = read_cycles(*cycles, count);
  return settings;
}

void write_vcd(const RunSettings& run, const Program& program, const Chip& chip,
               const Engines& engines, Result& result) {
  if (!run.vcd) return;
  const bool has_ports = std::ranges::any_of(
      program.routines, [&](const Routine& routine) { return program.has_host_ports(routine); });
  const Size grid{program.grid.width, program.grid.height + (has_ports ? 1 : 0)};
  record_and_store(*run.vcd, grid, program.zones.at(0).area.first(), result,
                   [&](const WaveWindow& window) {
                     return record_step(program, chip, window, engines.first_inputs());
                   });
}

void write_vcd(const TrafficWorkload& workload, Result& result) {
  if (!workload.run.vcd) return;
  record_and_store(*workload.run.vcd, workload.traffic.grid, {}, result,
                   [&](const WaveWindow& window) {
                     return record_traffic(workload.traffic, workload.chip, window);
                   });
}

}  // namespace wafersim
