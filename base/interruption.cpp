#include "base/interruption.h"

#include <utility>

namespace wafersim {
namespace {

thread_local const InterruptionScope* innermost_scope = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(std::function<bool()> is_wanted)
    : is_wanted_(std::move(is_wanted)), outer_(std::exchange(innermost_scope, this)) {}

InterruptionScope::~InterruptionScope() { innermost_scope = outer_; }

void InterruptionScope::poll() {
  if (innermost_scope != nullptr && innermost_scope->is_wanted_()) throw Interrupted();
}

}  // namespace wafersim
