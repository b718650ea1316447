#include "sim/waves/vcd_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace wafersim {
namespace {

/// Letters only: a code with `$` or `#` in it trips some readers.
std::string code_of(int number) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  constexpr auto kBase = static_cast<int>(kDigits.size());
  return (number < kBase ? "" : code_of(number / kBase - 1)) + kDigits[number % kBase];
}

}  // namespace

VcdWriter::VcdWriter(std::string_view comment, Cycle first)
    : text_(fmt::format("$comment\n{}\n$end\n$timescale 1 ns $end\n", comment)), first_(first) {}

void VcdWriter::enter_scope(std::string_view name) {
  text_ += fmt::format("$scope module {} $end\n", name);
}

void VcdWriter::leave_scope() { text_ += "$upscope $end\n"; }

VcdWriter::Signal VcdWriter::declare(std::string_view name, int bits, int64_t initial) {
  const auto signal = static_cast<Signal>(variables_.size());
  variables_.push_back({code_of(signal), bits, initial, initial});
  text_ += fmt::format("$var wire {} {} {} $end\n", bits, variables_.back().code, name);
  return signal;
}

void VcdWriter::set(Signal signal, Cycle cycle, int64_t value) {
  Variable& variable = variables_[signal];
  if (std::exchange(variable.latest, value) == value) return;
  if (cycle <= first_) {
    variable.flushed = value;
  } else {
    pending_.push_back({cycle, signal, value});
  }
}

void VcdWriter::flush(Cycle until) {
  std::ranges::stable_sort(pending_, {}, &Change::cycle);
  const auto later = std::ranges::lower_bound(pending_, until, {}, &Change::cycle);
  std::for_each(pending_.begin(), later, [&](const Change& change) {
    write_time(change.cycle);
    variables_[change.signal].flushed = change.value;
    write_value(variables_[change.signal]);
  });
  pending_.erase(pending_.begin(), later);
}

std::string VcdWriter::finish(Cycle last) && {
  flush(last + 1);
  write_time(std::max(last + 1, first_));
  return std::move(text_);
}

void VcdWriter::start_dump() {
  time_ = first_;
  text_ += fmt::format("$enddefinitions $end\n#{}\n$dumpvars\n", first_);
  for (const Variable& variable : variables_) write_value(variable);
  text_ += "$end\n";
}

void VcdWriter::write_time(Cycle cycle) {
  if (time_ < 0) start_dump();
  if (std::exchange(time_, cycle) != cycle) fmt::format_to(back_inserter(text_), "#{}\n", cycle);
}

void VcdWriter::write_value(const Variable& variable) {
  const bool is_vector = variable.bits > 1;
  if (is_vector) text_ += 'b';
  if (variable.flushed == kUnknown) {
    text_ += 'x';
  } else {
    fmt::format_to(back_inserter(text_), "{:b}", variable.flushed);
  }
  fmt::format_to(back_inserter(text_), "{}{}\n", is_vector ? " " : "", variable.code);
}

}  // namespace wafersim
