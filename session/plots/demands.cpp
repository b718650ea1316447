#include "session/plots/demands.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "fabric/bandwidth.h"
#include "sim/tally.h"

namespace wafersim {
namespace {

/// The routers of one tree that send through a port, relative to its source.
struct Senders {
  Port port;
  Rect routers;
};

std::vector<Senders> senders_of(const Route& route) {
  std::vector<Senders> all;
  // The last router of a line sends nothing along it.
  const auto along_x = [&](int from, int to, int y) {
    all.push_back(
        {to > from ? Port::east : Port::west, {std::min(from, to + 1), y, std::abs(to - from), 1}});
  };
  const auto along_y = [&](int from, int to, int x, int columns) {
    all.push_back({to > from ? Port::south : Port::north,
                   {x, std::min(from, to + 1), columns, std::abs(to - from)}});
  };
  Point at;
  for (const Point to : route.path) {
    at.x != to.x ? along_x(at.x, to.x, at.y) : along_y(at.y, to.y, at.x, 1);
    at = to;
  }
  const Rect& readers = route.readers;
  for (const Point corner : {readers.first(), readers.last()}) {
    along_x(at.x, corner.x, at.y);
    along_y(at.y, corner.y, readers.x, readers.width);
  }
  return all;
}

/// Adds a value on `part`, as seen from each tile of a class in each cell of a routine.
void add_around(TilePatterns& patterns, const Routine& routine, const Rect& tiles, const Rect& part,
                double value) {
  patterns.add(
      {tiles.x + part.x, part.width, tiles.width, routine.repeats.width, routine.pitch.x},
      {tiles.y + part.y, part.height, tiles.height, routine.repeats.height, routine.pitch.y},
      value);
}

MovedBytes bytes_of_launch(const Program& program, const Routine& routine,
                           const std::vector<Tally>& tallies) {
  double from_ports = 0;
  double to_ports = 0;
  double into_pes = 0;
  for (size_t i = 0; i < tallies.size(); ++i) {
    const TileClass& tiles = routine.classes[i];
    const auto bytes = double(tiles.area.area() * routine.repeats.area() * kWaveletBytes);
    const bool is_port = program.is_host_port(tiles);
    (is_port ? to_ports : into_pes) += total_of(tallies[i].received) * bytes;
    if (is_port) from_ports += total_of(tallies[i].sent) * bytes;
  }
  return {program.has_hbm() ? (from_ports + to_ports) * routine.hbm_share
                            : std::max(from_ports, to_ports),
          into_pes};
}

HeatMap highest_address_map(const Program& program) {
  TilePatterns tops(program.grid, TilePatterns::Join::largest);
  const auto reach = [&](const Rect& area, int64_t top) {
    tops.add({area.x, area.width}, {area.y, area.height}, double(top));
  };
  for (const Zone& zone : program.zones) reach(zone.area, zone.code_bytes);
  for (const Buffer& buffer : program.code.buffers) {
    if (!buffer.off_wafer) reach(buffer.layout.area, buffer.address + buffer.bytes());
  }
  return HeatMap::of(program.grid.height, [&](int y) { return tops.row(y); });
}

/// The largest that any output of each router has.
template <typename Count>
HeatMap largest_of_links(Size routers, const std::vector<Count>& counts, double cycles_each) {
  return HeatMap::of(routers.height, [&](int y) {
    HeatMap::Row row;
    for (int x = 0; x < routers.width; ++x) {
      const auto first = counts.begin() + routers.number_of({x, y}) * kLinksPerRouter;
      row.push_back(float(double(*std::max_element(first, first + kLinksPerRouter)) * cycles_each));
    }
    return row;
  });
}

}  // namespace

Demands demands_of(const Program& program, const Chip& chip) {
  const Size routers{program.grid.width, program.grid.height + 1};
  const double link_cycles = FabricRates(chip).link_cycles;
  TilePatterns arithmetic(program.grid, TilePatterns::Join::sum);
  std::vector<TilePatterns> links(kLinksPerRouter, {routers, TilePatterns::Join::sum});
  std::vector<MovedBytes> layers(program.dataflow.layers.size());

  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    const auto launches = double(program.micro_batches_of(sweep));
    const std::vector<Tally> tallies = tally_classes(program, routine, chip);
    for (size_t i = 0; i < tallies.size(); ++i) {
      const Rect& tiles = routine.classes[i].area;
      add_around(arithmetic, routine, tiles, Rect::at({}), tallies[i].arithmetic * launches);
      for (const auto& [route, wavelets] : tallies[i].sent) {
        for (const auto& [port, part] : senders_of(routine.routes[route])) {
          add_around(links[size_t(port)], routine, tiles, part, double(wavelets) * launches);
        }
      }
    }
    const MovedBytes moved = bytes_of_launch(program, routine, tallies);
    layers[routine.layer].off_chip += moved.off_chip * double(program.shares_of(sweep));
    layers[routine.layer].into_pes += moved.into_pes * double(program.shares_of(sweep));
  });

  const auto busiest_in_row = [&](int y) {
    HeatMap::Row most(routers.width);
    for (TilePatterns& port : links) {
      std::ranges::transform(most, port.row(y), most.begin(), [&](float so_far, float wavelets) {
        return std::max(so_far, float(wavelets * link_cycles));
      });
    }
    return most;
  };
  return {.arithmetic = HeatMap::of(program.grid.height, [&](int y) { return arithmetic.row(y); }),
          .memory = highest_address_map(program),
          .links = HeatMap::of(routers.height, busiest_in_row),
          .layers = std::move(layers)};
}

HeatMap busy_links(const LinkCounters& links) {
  return largest_of_links(links.routers, links.flits, links.cycles_per_flit);
}

HeatMap stalled_links(const LinkCounters& links) {
  return largest_of_links(links.routers, links.stalled, 1);
}

HeatMap stalled_pes(const StepCounters& counters) {
  return HeatMap::of(counters.grid.height, [&](int y) {
    HeatMap::Row row;
    for (int x = 0; x < counters.grid.width; ++x) {
      const PeCounters& pe = counters.pes[counters.grid.number_of({x, y})];
      row.push_back(float(pe.stalled_on_receive + pe.stalled_on_send));
    }
    return row;
  });
}

}  // namespace wafersim
