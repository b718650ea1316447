#include "sim/stream/sample_mesh.h"

#include <map>
#include <set>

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

void add_tiles(std::vector<SampleMesh::Tile>& sample, const TileClass& tiles, bool every_tile) {
  const Rect& area = tiles.area;
  if (every_tile) {
    area.for_each_tile([&](Point at) { sample.push_back({at, &tiles}); });
    return;
  }
  const std::set<int> columns{area.first().x, area.last().x};
  for (const int y : std::set<int>{area.first().y, area.last().y}) {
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
  wire.latency = stages * (rates.from_core(route).latency + hops * rates.hop().latency +
                           rates.to_core(route).latency);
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

SampleMesh::SampleMesh(const Cell& cell, const FabricRates& rates, bool every_tile) {
  for (const TileClass& tile_class : cell.classes) add_tiles(tiles, tile_class, every_tile);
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
