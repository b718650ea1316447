#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "python/bindings/bindings.h"

namespace wafersim {

/// Work that may take long. Other Python threads go on meanwhile, and signals are heard.
class LongCall {
 public:
  /// Does the work without the GIL, and then raises what a signal's handler has raised.
  void run(const std::function<void()>& work);

  /// Whether the work should store what it has and end. If it does not within a second, it is
  /// broken off.
  bool interrupted();

 private:
  using Time = std::chrono::steady_clock::time_point;

  std::optional<nb::python_error> raised_;
  Time last_look_ = std::chrono::steady_clock::now();
};

/// The result of such work.
template <typename Work>
auto long_call(const Work& work) {
  std::optional<decltype(work())> result;
  LongCall().run([&] { result = work(); });
  return *std::move(result);
}

}  // namespace wafersim
