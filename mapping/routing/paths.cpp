#include "mapping/routing/paths.h"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <set>

#include "base/error.h"

namespace wafersim {
namespace {

/// A link that another route has costs as much as this many free ones.
constexpr double kCongestionCost = 3;

struct Street {
  double length = 0;
  double cost = 0;
};

using Streets = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, Point, Street>;
using Crossing = Streets::vertex_descriptor;

/// Boost.Graph ends a search early only by an exception.
struct Arrived {
  Crossing at;
};

struct StopAtTarget : boost::default_dijkstra_visitor {
  Rect target;

  void examine_vertex(Crossing crossing, const Streets& streets) const {
    if (target.contains(streets[crossing])) throw Arrived{crossing};
  }
};

}  // namespace

struct PathFinder::Lattice {
  std::vector<int> columns;
  std::vector<int> rows;
  Streets streets;

  Crossing crossing_at(Point tile) const {
    return (std::ranges::lower_bound(rows, tile.y) - rows.begin()) * columns.size() +
           (std::ranges::lower_bound(columns, tile.x) - columns.begin());
  }

  void join(Crossing a, Crossing b) {
    const Point step = streets[b] - streets[a];
    const double length = step.x + step.y;
    boost::add_edge(a, b, {length, length}, streets);
    boost::add_edge(b, a, {length, length}, streets);
  }
};

PathFinder::PathFinder(std::span<const Rect> areas, int port_row)
    : lattice_(std::make_unique<Lattice>()) {
  std::set<int> columns;
  std::set<int> rows;
  for (const Rect& area : areas) {
    columns.insert({area.first().x, area.last().x});
    rows.insert({area.first().y, area.last().y});
  }
  lattice_->columns.assign(columns.begin(), columns.end());
  lattice_->rows.assign(rows.begin(), rows.end());
  for (const int y : rows) {
    for (const int x : columns) {
      const Crossing here = boost::add_vertex(lattice_->streets);
      lattice_->streets[here] = {x, y};
      if (x != *columns.begin() && y != port_row) lattice_->join(here - 1, here);
      if (y != *rows.begin()) lattice_->join(here - columns.size(), here);
    }
  }
}

PathFinder::~PathFinder() = default;

std::vector<Point> PathFinder::find(Point source, const Rect& target) {
  Streets& streets = lattice_->streets;
  const Crossing start = lattice_->crossing_at(source);
  std::vector<Crossing> came_from(boost::num_vertices(streets));
  Crossing end = start;
  try {
    boost::dijkstra_shortest_paths_no_color_map(streets, start,
                                                boost::predecessor_map(came_from.data())
                                                    .weight_map(boost::get(&Street::cost, streets))
                                                    .visitor(StopAtTarget{.target = target}));
  } catch (const Arrived& arrived) {
    end = arrived.at;
  }
  ensure(target.contains(streets[end]), "no path leads to a stage");

  std::vector<Point> corners;
  for (Crossing at = end; at != start; at = came_from[at]) {
    Street& street = streets[boost::edge(came_from[at], at, streets).first];
    street.cost += kCongestionCost * street.length;
    const Point before = streets[came_from[at]] - source;
    const bool goes_straight_on =
        !corners.empty() && (corners.back().x == before.x || corners.back().y == before.y);
    if (!goes_straight_on) corners.push_back(streets[at] - source);
  }
  std::ranges::reverse(corners);
  return corners;
}

}  // namespace wafersim
