#include "fabric/clock.h"

#include <doctest/doctest.h>

#include <systemc>
#include <vector>

namespace wafersim {
namespace {

/// Ticks in cycle 0, and then once more if it is given a cycle.
struct Sleeper final : Clocked {
  explicit Sleeper(Cycle alarm) : next(alarm) {}

  Cycle tick(Cycle now) override {
    ticks.push_back(now);
    return now < next ? next : kNever;
  }

  Cycle next;
  std::vector<Cycle> ticks;
};

std::vector<Cycle> ticks_until(Cycle alarm) {
  Sleeper part(alarm);
  Clock clock;
  clock.attach("part", part);
  clock.run();
  return part.ticks;
}

TEST_CASE("time is exact beyond what a double holds, and starts afresh in each simulation") {
  constexpr Cycle kLate = (Cycle{1} << 62) + 1;
  CHECK(ticks_until(kLate) == std::vector<Cycle>{0, kLate});
  CHECK(ticks_until(3) == std::vector<Cycle>{0, 3});
}

/// Asks wafersim for a figure in the middle of a simulation of its own.
struct OuterModel : sc_core::sc_module {
  SC_HAS_PROCESS(OuterModel);

  explicit OuterModel(const sc_core::sc_module_name& name) : sc_module(name) { SC_METHOD(ask); }

  void ask() {
    answers += ticks_until(7).back();
    next_trigger(10, sc_core::SC_NS);
  }

  Cycle answers = 0;
};

TEST_CASE("a program's own SystemC simulation goes on after one of wafersim's") {
  ticks_until(1);  // Silences the library's banner.
  {
    sc_core::sc_simcontext context;
    sc_core::sc_curr_simcontext = &context;
    OuterModel model("outer");
    ticks_until(1);
    REQUIRE(sc_core::sc_curr_simcontext == &context);
    sc_core::sc_start(25, sc_core::SC_NS);
    CHECK(model.answers == 3 * 7);
  }
  sc_core::sc_curr_simcontext = nullptr;
}

}  // namespace
}  // namespace wafersim
