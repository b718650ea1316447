#include "python/bindings/long_call.h"

#include <exception>
#include <mutex>
#include <utility>

#include "base/interruption.h"

namespace wafersim {
namespace {

constexpr std::chrono::milliseconds kBetweenLooks{50};
constexpr std::chrono::seconds kTimeToEnd{1};

/// A session is not to be shared, and SystemC runs one simulation at a time in any case.
std::recursive_mutex simulator_in_use;

}  // namespace

void LongCall::run(const std::function<void()>& work) {
  std::exception_ptr failure;
  try {
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(simulator_in_use);
    const InterruptionScope scope([this] {
      return interrupted() && std::chrono::steady_clock::now() - last_look_ > kTimeToEnd;
    });
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  if (raised_) throw *std::exchange(raised_, std::nullopt);
  if (failure) std::rethrow_exception(failure);
}

bool LongCall::interrupted() {
  if (raised_) return true;
  const Time now = std::chrono::steady_clock::now();
  if (now - last_look_ < kBetweenLooks) return false;
  last_look_ = now;
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) raised_.emplace();
  return raised_.has_value();
}

}  // namespace wafersim
