#pragma once

#include <array>
#include <optional>

#include "mapping/code/assembler.h"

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

/// The first or last tile of each line of a rectangle.
Rect first_across(const Rect& area, Along line);
Rect last_across(const Rect& area, Along line);

/// Code for the transfers along the rows and columns of a rectangle. There are two: a chain, which
/// runs east or south to the last tile of each line, and a broadcast back from there.
class Collectives {
 public:
  /// With `reaches_host`, the chains down the columns can go on to the ports below them.
  Collectives(Assembler& assembler, const Rect& area, bool reaches_host);

  /// Passes a buffer along each line of `tiles`, whose last tile writes it to the sink. Each tile
  /// joins its values with those that pass, or with no `how` puts its own block in. `lines` gives
  /// the part of the tensor that each line carries.
  void chain(int buffer, const Rect& tiles, Along line, std::optional<Combine> how, Sink sink,
             const Layout& lines, const Pace& pace);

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
  int broadcast_route(Along line);
  Operand stream(int route, int buffer, Format format, const Pace& pace) const;
  Operand output_to(Sink sink, int buffer, const Pace& pace) const;
  int emit(Opcode opcode, std::vector<Operand> inputs, Operand output, int buffer,
           const Rect& tiles, const Layout& lines, const Pace& pace, Combine how = Combine::sum);

  Assembler& assembler_;
  Rect area_;
  bool reaches_host_;
  std::array<std::optional<int>, 2> chains_;
  std::array<std::optional<int>, 2> broadcasts_;
};

/// The axes in the order of a stream whose slowest is this one.
std::vector<int> slowest_first(std::vector<int> axes, int slowest);

}  // namespace wafersim
