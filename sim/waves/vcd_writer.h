#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/clock.h"

namespace wafersim {

/// A value change dump, as IEEE 1364 defines it, with one nanosecond for each cycle.
class VcdWriter {
 public:
  using Signal = int;
  static constexpr int64_t kUnknown = -1;

  /// It leaves out the cycles before `first`.
  VcdWriter(std::string_view comment, Cycle first);

  // The declarations, which come before any change.
  void enter_scope(std::string_view name);
  void leave_scope();
  Signal declare(std::string_view name, int bits, int64_t initial);

  /// The changes of one signal come in the order of their cycles, each in a cycle of its own.
  void set(Signal signal, Cycle cycle, int64_t value);
  /// No change before this cycle will follow.
  void flush(Cycle until);
  /// What changed later is dropped.
  std::string finish(Cycle last) &&;

 private:
  struct Variable {
    std::string code;
    int bits;
    int64_t latest;   ///< Of all its changes.
    int64_t flushed;  ///< Of those that have been flushed.
  };

  struct Change {
    Cycle cycle;
    Signal signal;
    int64_t value;
  };

  void start_dump();
  void write_time(Cycle cycle);
  void write_value(const Variable& variable);

  std::string text_;
  std::vector<Variable> variables_;
  std::vector<Change> pending_;
  Cycle first_;
  Cycle time_ = -1;  ///< The last that was written.
};

}  // namespace wafersim
