#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "session/result/result.h"

// What every call of the library does on its way in and out.

namespace wafersim::api {

/// Does some work, and lets no exception out but Error.
void guard(const std::function<void()>& work);

/// The same for work that gives a value.
auto guarded(const auto& work) {
  std::optional<decltype(work())> value;
  guard([&] { value.emplace(work()); });
  return *std::move(value);
}

/// Throws Error if this is no answer, since the input or wafersim itself is at fault.
wafersim::Result answered(wafersim::Result result);

/// Takes 0 for one on each core.
int host_threads(int wanted);

}  // namespace wafersim::api
