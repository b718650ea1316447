#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/geometry.h"

namespace wafersim {

/// A router's ports. The ramp leads to its own core.
enum class Port : uint8_t { east, west, south, north, ramp };
inline constexpr int kPorts = 5;

/// A tile's sides, by number: its router's ports, and then its core, which faces the ramp and so
/// has credits like any neighbour.
inline constexpr int kRampSide = static_cast<int>(Port::ramp);
inline constexpr int kCoreSide = kPorts;
inline constexpr int kSides = kPorts + 1;
/// The side at the other end of a link.
constexpr int facing(int side) { return side ^ 1; }

/// A set of ports.
using PortMask = uint8_t;
constexpr PortMask mask_of(Port port) { return static_cast<PortMask>(1 << static_cast<int>(port)); }

template <typename Visit>
void for_each_port(unsigned ports, Visit visit) {
  for (; ports != 0; ports &= ports - 1) visit(std::countr_zero(ports));
}

/// From a tile to its neighbour beyond a port.
constexpr Point step_through(Port port) {
  constexpr std::array<Point, kPorts> kSteps{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {0, 0}}};
  return kSteps[static_cast<int>(port)];
}

/// A static multicast tree, repeated for each tile of `sources`. From its source it follows `path`
/// to a reader, spreads from there along that row of `readers`, and then along each column.
struct Route {
  Rect sources;
  std::vector<Point> path;  ///< The end of each straight piece, relative to the source.
  Rect readers;             ///< Relative to the source.
  /// Where each tile both reads from one neighbour and writes to the next, the trees take two
  /// colours in turn, as on a chessboard. Otherwise they have the first.
  bool is_chain = false;
  std::array<int, 2> colours{};

  int colour_from(Point source) const { return colours[is_chain ? (source.x + source.y) & 1 : 0]; }
  /// The source whose tree has this reader, if any.
  std::optional<Point> source_of(Point reader) const;

  /// The links between a source and one of its readers.
  int hops(Point source, Point reader) const;
  /// The links of one tree.
  int64_t links() const;
  /// The outputs by which one tree leaves a router.
  PortMask outputs_at(Point source, Point tile) const;
  /// Rectangles that together hold all the routers of all the trees.
  std::vector<Rect> footprint() const;

 private:
  Point entry() const { return path.empty() ? Point{} : path.back(); }
  int path_length() const;
};

/// Whether some router lies in both footprints, so that their routes need different colours.
bool footprints_meet(const std::vector<Rect>& a, const std::vector<Rect>& b);

}  // namespace wafersim
