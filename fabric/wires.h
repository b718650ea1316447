#pragma once

#include <array>

#include "fabric/delay_line.h"

namespace wafersim {

/// The links that start in one band and end in one band: the same, or a neighbour. Each flit takes
/// a place in a queue, and a credit comes back when it has left that place.
template <typename Transfer>
struct Wires {
  Wires(int flit_latency, int credit_latency) : flits(flit_latency), credits(credit_latency) {}

  DelayLine<Transfer> flits;
  DelayLine<unsigned> credits;  ///< The numbers of the senders that they are for.
};

/// All the links of a band. Each set has one band that writes it and one that reads it.
template <typename Transfer>
class BandWires {
 public:
  BandWires(int flit_latency, int credit_latency)
      : inner_(flit_latency, credit_latency), from_north_(inner_), from_south_(inner_) {}

  void join_south(BandWires& neighbour) {
    to_south_ = &neighbour.from_north_;
    neighbour.to_north_ = &from_south_;
  }

  Wires<Transfer>& inner() { return inner_; }
  Wires<Transfer>& to_north() { return *to_north_; }
  Wires<Transfer>& to_south() { return *to_south_; }
  std::array<Wires<Transfer>*, 3> incoming() { return {&from_north_, &inner_, &from_south_}; }

 private:
  Wires<Transfer> inner_;
  Wires<Transfer> from_north_;
  Wires<Transfer> from_south_;
  Wires<Transfer>* to_north_ = nullptr;
  Wires<Transfer>* to_south_ = nullptr;
};

}  // namespace wafersim
