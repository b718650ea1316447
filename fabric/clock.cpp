#include "fabric/clock.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <systemc>
#include <vector>

#include "base/error.h"
#include "base/interruption.h"

// The SystemC library refers to this from a `main` of its own, which no program here uses.
extern "C" __attribute__((weak, visibility("default"))) int sc_main(int /*argc*/,
                                                                    char* /*argv*/[]) {
  return EXIT_FAILURE;
}

namespace wafersim {

class PartModule : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(PartModule);

  PartModule(const sc_core::sc_module_name& name, Clocked& part, std::exception_ptr& failure)
      : sc_module(name), part_(part), failure_(failure) {
    SC_METHOD(tick);
    sensitive << due_;
  }

  /// An event keeps only the earliest of its notifications.
  void wake(Cycle when) {
    due_.notify(sc_core::sc_time::from_value(std::max<Cycle>(when - now(), 0)));
  }

 private:
  static Cycle now() { return static_cast<Cycle>(sc_core::sc_time_stamp().value()); }

  void tick() {
    if (failure_) return;
    // The kernel would turn an exception into an sc_report, and lose its type.
    try {
      InterruptionScope::poll();
      const Cycle next = part_.tick(now());
      if (next != kNever) wake(next);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  Clocked& part_;
  std::exception_ptr& failure_;
  sc_core::sc_event due_;
};

namespace {

std::mutex kernel_in_use;

}  // namespace

Cycle whole_cycles(double cycles) {
  // Leaves room for a hundred such spans in a row.
  constexpr double kLongest = 0x1p56;
  if (cycles <= kLongest) return static_cast<Cycle>(std::ceil(cycles));
  throw InputError({}, "a step would take more than 2^56 cycles, which is too long to simulate",
                   "check the rates under arch.io, and arch.clock_hz");
}

struct Clock::Kernel {
  Kernel() {
    // The banner would land among the product's own messages.
    setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", /*overwrite=*/0);
    context = std::make_unique<sc_core::sc_simcontext>();
    sc_core::sc_curr_simcontext = context.get();
  }

  ~Kernel() {
    modules.clear();
    context.reset();
    sc_core::sc_curr_simcontext = outer;
  }

  std::scoped_lock<std::mutex> lock{kernel_in_use};
  /// That of a program which links this library and has a SystemC model of its own.
  sc_core::sc_simcontext* outer = sc_core::sc_curr_simcontext;
  std::unique_ptr<sc_core::sc_simcontext> context;
  std::vector<std::unique_ptr<PartModule>> modules;
  std::exception_ptr failure;
};

Clock::Clock() : kernel_(std::make_unique<Kernel>()) {}
Clock::~Clock() = default;

int Clock::attach(const std::string& name, Clocked& part) {
  kernel_->modules.push_back(std::make_unique<PartModule>(name.c_str(), part, kernel_->failure));
  return static_cast<int>(kernel_->modules.size()) - 1;
}

void Clock::wake(int part, Cycle when) { kernel_->modules[part]->wake(when); }

void Clock::run() {
  sc_core::sc_start();
  if (kernel_->failure) std::rethrow_exception(kernel_->failure);
}

}  // namespace wafersim
