#include "sim/stream/sample_mesh.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "pe/core/cost.h"

namespace wafersim {
namespace {

using TileNumbers = std::map<Point, int>;

std::set<int> routes_read_by(const TileClass& tiles, const Code& code) {
  std::set<int> routes;
  for (const Loop& loop : tiles.loops) {
    for (const int id : loop.body) {
      if (const Operand* in = code.instructions[id].stream_in()) routes.insert(in->id);
    }
  }
  return routes;
}

int latency_of_link(const Route& route, int hops, const FabricRates& rates) {
  return rates.from_core(route).latency + hops * rates.hop().latency + rates.to_core(route).latency;
}

/// Columns and rows that are sampled in every class that they pass through.
struct Lines {
  std::set<int> columns;
  std::set<int> rows;
};

/// Where two chains cross, their messages meet on some tile and share its ramp. If that tile is
/// left out, neither is held up. So the tiles that are sampled there lie no further apart than a
/// message is long, as far as a few allow.
Lines lines_at_crossings(const Cell& cell, const Chip& chip, const FabricRates& rates) {
  constexpr int kMostGaps = 4;
  Lines lines;
  for (const TileClass& tiles : cell.classes) {
    for (const Loop& loop : tiles.loops) {
      std::set<bool> directions;
      double message_cycles = 1;
      int link_latency = 0;
      for (const int id : loop.body) {
        const Instruction& instruction = cell.code().instructions[id];
        const Operand* in = instruction.stream_in();
        if (in == nullptr || !cell.routes[in->id].is_chain) continue;
        const Route& chain = cell.routes[in->id];
        const Cost cost = cost_of(cell.code(), instruction, cell.spec_of(tiles, chip));
        directions.insert(chain.path[0].x != 0);
        message_cycles =
            std::max(message_cycles, static_cast<double>(cost.wavelets_in) * rates.link_cycles);
        link_latency = latency_of_link(chain, /*hops=*/1, rates);
      }
      if (directions.size() < 2) continue;
      const auto divide = [&](std::set<int>& sampled, int first, int length) {
        const double messages = (length - 1) * link_latency / message_cycles;
        const int gaps = std::min(static_cast<int>(std::ceil(messages)), kMostGaps);
        for (int gap = 1; gap < gaps; ++gap) sampled.insert(first + (length - 1) * gap / gaps);
      };
      divide(lines.columns, tiles.area.x, tiles.area.width);
      divide(lines.rows, tiles.area.y, tiles.area.height);
    }
  }
  return lines;
}

std::set<int> ends_and_between(int first, int last, const std::set<int>& lines) {
  std::set<int> sampled(lines.lower_bound(first), lines.upper_bound(last));
  sampled.insert({first, last});
  return sampled;
}

void add_tiles(std::vector<SampleMesh::Tile>& sample, const TileClass& tiles, const Lines& lines) {
  const Rect& area = tiles.area;
  const std::set<int> columns = ends_and_between(area.first().x, area.last().x, lines.columns);
  for (const int y : ends_and_between(area.first().y, area.last().y, lines.rows)) {
    for (const int x : columns) {
      sample.push_back({{x, y}, &tiles, area.width / static_cast<double>(columns.size())});
    }
  }
}

/// Where classes do not line up, the source may lie inside its class. The nearest corner stands in.
Point nearest_corner(const Rect& area, Point tile) {
  const auto nearer = [](int at, int low, int high) { return at - low <= high - at ? low : high; };
  return {nearer(tile.x, area.first().x, area.last().x),
          nearer(tile.y, area.first().y, area.last().y)};
}

SampleMesh::Wire wire_into(const SampleMesh::Tile& reader, int route_number, const Cell& cell,
                           const TileNumbers& numbers, const FabricRates& rates) {
  const Route& route = cell.routes[route_number];
  SampleMesh::Wire wire{.reader = numbers.at(reader.at), .route = route_number};
  Point source = route.source_of(reader.at).value();
  const int hops = route.hops(source, reader.at);
  int stages = 1;
  for (; !numbers.contains(source) && reader.tiles->area.contains(source); ++stages) {
    source = route.source_of(source).value();
  }
  if (!numbers.contains(source)) source = nearest_corner(cell.class_of(source)->area, source);
  wire.writer = numbers.at(source);
  wire.latency = stages * latency_of_link(route, hops, rates);
  wire.capacity = stages * (rates.from_core(route).capacity + hops * rates.hop().capacity +
                            rates.to_core(route).capacity);
  wire.credit_latency = stages * (hops + 2);
  return wire;
}

/// Two straight pieces that share links share the first link of one of them, and a piece that runs
/// beside a sampled tile shares that tile's. So those are the only links to look at.
std::set<std::pair<Point, PortMask>> links_of_passing_routes(const Cell& cell,
                                                             const TileNumbers& numbers) {
  std::set<std::pair<Point, PortMask>> links;
  for (const Route& route : cell.routes) {
    if (route.sources.area() > 1) continue;
    const Point source = route.sources.first();
    Point from = source;
    for (const Point end : route.path) {
      Rect::between(from, source + end).for_each_tile([&](Point tile) {
        if (tile != source + end && (tile == from || numbers.contains(tile))) {
          links.emplace(tile, route.outputs_at(source, tile));
        }
      });
      from = source + end;
    }
  }
  return links;
}

std::vector<std::vector<SampleMesh::Sender>> find_shared_links(const Cell& cell,
                                                               const SampleMesh& mesh,
                                                               const TileNumbers& numbers) {
  std::set<std::pair<int, int>> trees;
  for (const SampleMesh::Wire& wire : mesh.wires) trees.emplace(wire.writer, wire.route);

  std::set<std::vector<std::pair<int, int>>> groups;
  for (const auto& [tile, output] : links_of_passing_routes(cell, numbers)) {
    std::vector<std::pair<int, int>> users;
    for (const auto& [writer, route] : trees) {
      if ((cell.routes[route].outputs_at(mesh.tiles[writer].at, tile) & output) != 0) {
        users.emplace_back(writer, route);
      }
    }
    // The trees of a single tile already share its ramp.
    if (!users.empty() && users.front().first != users.back().first) groups.insert(users);
  }

  std::vector<std::vector<SampleMesh::Sender>> links;
  for (const auto& users : groups) {
    auto& link = links.emplace_back();
    for (const auto& [writer, route] : users) link.push_back({writer, route});
  }
  return links;
}

}  // namespace

SampleMesh::SampleMesh(const Cell& cell, const Chip& chip, bool every_tile) {
  const FabricRates rates = cell.rates(chip);
  const Lines lines = lines_at_crossings(cell, chip, rates);
  for (const TileClass& each : cell.classes) {
    if (every_tile) {
      each.area.for_each_tile([&](Point at) { tiles.push_back({at, &each}); });
    } else {
      add_tiles(tiles, each, lines);
    }
  }
  TileNumbers numbers;
  for (const Tile& tile : tiles) numbers.emplace(tile.at, numbers.size());

  for (const Tile& tile : tiles) {
    for (const int route : routes_read_by(*tile.tiles, cell.code())) {
      wires.push_back(wire_into(tile, route, cell, numbers, rates));
    }
  }
  shared_links = find_shared_links(cell, *this, numbers);
}

}  // namespace wafersim
