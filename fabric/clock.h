#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>

namespace wafersim {

using Cycle = int64_t;
inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

/// Rounds up. A span too long to simulate, as absurdly slow hardware gives, is an InputError.
Cycle whole_cycles(double cycles);

/// A part of the chip that works only in the cycles it asks for.
class Clocked {
 public:
  virtual ~Clocked() = default;
  /// Does one cycle's work. Returns the next cycle in which there is more, or kNever.
  virtual Cycle tick(Cycle now) = 0;
};

/// One SystemC simulation, one tick to a cycle. SystemC has a single kernel, so a second Clock on
/// another thread waits until the first is gone.
class Clock {
 public:
  Clock();
  ~Clock();

  /// Makes the part a SystemC module that first ticks in cycle 0. Returns its number.
  int attach(const std::string& name, Clocked& part);
  /// Has a part tick in that cycle at the latest, or at once if it has passed.
  void wake(int part, Cycle when);
  /// Runs until no part has work. What a part throws comes out of here.
  void run();

 private:
  struct Kernel;
  std::unique_ptr<Kernel> kernel_;
};

}  // namespace wafersim
