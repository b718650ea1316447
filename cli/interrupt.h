#pragma once

namespace wafersim {

inline constexpr int kExitInterrupted = 130;

/// From now on SIGINT and SIGTERM end the process at once, with kExitInterrupted.
void exit_on_interrupt();

/// From now on they only make `interrupt_requested` true, so that the run can store its work.
/// Another, a second or more after the first, still ends the process.
void defer_interrupts();

bool interrupt_requested();

}  // namespace wafersim
