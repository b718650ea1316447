#pragma once

#include <array>
#include <optional>
#include <span>

#include "mapping/code/reduce_algorithm.h"
#include "mapping/code/routine_writer.h"

namespace wafersim {

/// One end of a transfer: when it runs, and the part of the tensor that each line carries.
struct Pace {
  When when;
  Layout lines;
  int64_t turns_carried = 1;
  std::vector<int> axes;  ///< Of the stream, the slowest first. By default, the tensor's order.
};

/// Where a transfer puts its elements: in a buffer, or on a route.
struct Sink {
  enum class Kind : uint8_t { buffer, packed, indexed };

  Kind kind = Kind::buffer;
  int id = 0;
  Format format;                       ///< On a route. Sums are rounded to it as they leave.
  std::optional<Combine> over_shares;  ///< How a buffer gathers the shares of the batch.
};

/// How many tiles make one chain, on a line of this length.
int group_size(ReduceAlgorithm algorithm, int length);

/// Where the lines of a rectangle end.
enum class Root : uint8_t { south_east, north_west };

/// Code for the transfers along the rows and columns of a rectangle: towards the last tile of each
/// line by a chain, or by chains of chains, and on from there by a broadcast.
class Collectives {
 public:
  Collectives(RoutineWriter& writer, const Rect& area, Root root = Root::south_east);

  /// Passes a buffer along each line of `tiles`, whose last tile writes it to the sink. Each tile
  /// joins its values with those that pass, or with no `how` puts its own block in.
  void chain(int buffer, const Rect& tiles, Along line, std::optional<Combine> how, Sink sink,
             const Pace& pace, Format on_the_way);

  /// Joins the vectors that a buffer has on each line of `tiles`, into that of the last tile.
  /// Groups of neighbours make a chain, then groups of their last tiles do, and so on.
  void reduce_in_place(int buffer, const Rect& tiles, Along line, Combine how,
                       ReduceAlgorithm algorithm, When when);

  /// From each tile to the next.
  int chain_route(Along line);
  /// A route from the last tile of each line of `tiles` to the `readers` in line with it.
  int route_to(const Rect& readers, const Rect& tiles, Along line);

  /// Has `tiles` take the stream that goes to one sink, and keep what they hold of the other.
  void receive(Sink route, const Rect& tiles, Sink buffer, const Pace& pace);
  void send(int buffer, const Rect& tiles, Sink sink, const Pace& pace);

  /// The last tile of each line.
  Rect ends_of(const Rect& tiles, Along line) const;

 private:
  /// Some tiles of each line, counted in the direction of the chains.
  Rect part(const Rect& tiles, Along line, int first, int count = 1) const;
  void chain_apart(int buffer, const Rect& tiles, Along line, Combine how,
                   std::span<const int> members, const Pace& pace);
  Skipping skipping_for(const std::vector<Operand>& inputs, Sink sink, int buffer,
                        const Pace& pace) const;
  Operand operand_for(Sink sink, int buffer, const Pace& pace) const;
  void emit(Opcode opcode, std::vector<Operand> inputs, Sink sink, int buffer, const Rect& tiles,
            const Pace& pace, Combine how, Format sum_format = kFloat32);

  RoutineWriter& writer_;
  Assembler& assembler_;
  Rect area_;
  Root root_;
  std::array<std::optional<int>, 2> chains_;
};

inline Sink onto_route(int route, Format format) { return {Sink::Kind::packed, route, format}; }

inline int length_along(const Rect& area, Along line) {
  return line == Along::x ? area.width : area.height;
}

/// Some tiles of each line of a rectangle, counted from its west or north end.
inline Rect slice(const Rect& area, Along line, int first, int count) {
  return line == Along::x ? Rect{area.x + first, area.y, count, area.height}
                          : Rect{area.x, area.y + first, area.width, count};
}

}  // namespace wafersim
