#pragma once

#include <array>
#include <optional>
#include <span>

#include "mapping/code/assembler.h"
#include "mapping/code/reduce_algorithm.h"

namespace wafersim {

/// When one end of a transfer runs, and in what pieces. The axes are those of the tensor.
struct Pace {
  When when;
  std::optional<Split> turn;  ///< The piece for each turn; without one, all of it at once.
  int slowest_axis = 0;       ///< Of the stream. Both ends must name the same.
  int layer = 0;
};

/// Where a transfer puts its elements: in a buffer, or on a route.
struct Sink {
  bool is_route = false;
  int id = 0;
};

/// The last tile of each line of a rectangle, to the east or the south.
Rect last_across(const Rect& area, Along line);

/// Where the lines of a rectangle end.
enum class Root : uint8_t {
  south_east,
  host_ports,  ///< As south_east, and the chains down the columns can go on to the ports.
  north_west,
};

/// Code for the transfers along the rows and columns of a rectangle: towards the last tile of each
/// line by a chain, or by chains of chains, and back from there by a broadcast.
class Collectives {
 public:
  Collectives(Assembler& assembler, const Rect& area, Root root);

  /// Passes a buffer along each line of `tiles`, whose last tile writes it to the sink. Each tile
  /// joins its values with those that pass, or with no `how` puts its own block in. `lines` gives
  /// the part of the tensor that each line carries.
  void chain(int buffer, const Rect& tiles, Along line, std::optional<Combine> how, Sink sink,
             const Layout& lines, const Pace& pace);

  /// Sums the vectors that a buffer has on each line of `tiles`, into that of the last tile. Groups
  /// of neighbours make a chain, then groups of their last tiles do, and so on.
  void reduce_in_place(int buffer, const Rect& tiles, Along line, ReduceAlgorithm algorithm,
                       const Pace& pace);

  /// Has each tile of a buffer's layout keep its block of what the last tile of its line sends to
  /// the returned sink.
  Sink spread_into(int buffer, Along line, const Pace& pace);

  /// Has `tiles` take a stream from a route, and keep what they hold of the buffer. Returns the
  /// instruction.
  int receive(int route, const Rect& tiles, int buffer, const Layout& lines, const Pace& pace);
  /// Has `tiles` write a buffer to the sink. An indexed stream feeds a product directly.
  void send(int buffer, const Rect& tiles, Sink sink, const Layout& lines, const Pace& pace,
            Operand::Kind kind = Operand::Kind::packed);

  int chain_route(Along line);

 private:
  Point step_along(Along line) const;
  /// Some tiles of each line, counted in the direction of the chains.
  Rect part(const Rect& tiles, Along line, int first, int count = 1) const;
  int broadcast_route(Along line);
  void chain_apart(int buffer, const Rect& tiles, Along line, std::span<const int> members,
                   const Pace& pace);
  Operand stream(int route, int buffer, Format format, const Pace& pace) const;
  Operand output_to(Sink sink, int buffer, const Pace& pace) const;
  int emit(Opcode opcode, std::vector<Operand> inputs, Operand output, int buffer,
           const Rect& tiles, const Layout& lines, const Pace& pace, Combine how = Combine::sum);

  Assembler& assembler_;
  Rect area_;
  Root root_;
  std::array<std::optional<int>, 2> chains_;
  std::array<std::optional<int>, 2> broadcasts_;
};

/// The axes in the order of a stream whose slowest is this one.
std::vector<int> slowest_first(std::vector<int> axes, int slowest);

}  // namespace wafersim
