#include "session/engines.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "sim/cycle/cycle_engine.h"
#include "sim/cycle/effort.h"
#include "sim/status_flag.h"
#include "sim/stream/stream_engine.h"

namespace wafersim {
namespace {

// At automatic fidelity the cycle engine runs the first steps, within a budget of a few seconds.
constexpr int64_t kMostCheckedSteps = 2;
constexpr double kMostEffort = 1e8;

}  // namespace

Engines::Engines(const Program& program, const Chip& chip, Fidelity fidelity, int threads,
                 std::optional<StepTiming> stream_timing)
    : program_(program),
      chip_(chip),
      fidelity_(fidelity),
      threads_(threads),
      stream_timing_(std::move(stream_timing)) {}

StepCounts Engines::run(TensorValues& values, RandomKey key) {
  if (++steps_ > steps_for_cycle_engine()) return run_untimed(values, key);
  TensorValues by_values = values;
  StepCounts counts = run_untimed(by_values, key);
  copy_status_flag(program_.dataflow, by_values, values);
  run_on_cycle_engine(values, key);
  compare_bits(values, by_values);
  ++cycle_steps_;
  return counts;
}

StepCounts Engines::run_untimed(TensorValues& values, RandomKey key) {
  return values_engine().run(values, key);
}

void Engines::run_part(std::span<const int> primitives, TensorValues& values, RandomKey key,
                       StepCounts& counts) {
  steps_ = std::max(steps_, cycle_steps_ + 1);  // So the report names the values engine.
  values_engine().run_part(primitives, values, key, counts);
}

void Engines::run_on_cycle_engine(TensorValues& values, RandomKey key) {
  if (keeps_inputs_ && !first_inputs_) first_inputs_ = {values, key};
  cycle_timing_ = run_by_cycle(program_, chip_, values, key, {threads_});
}

const StepTiming& Engines::timing() {
  if (!uses_cycle_engine()) return stream_timing();
  if (!cycle_timing_) cycle_timing_ = time_by_cycle(program_, chip_, {threads_});
  return *cycle_timing_;
}

EngineReport Engines::report() const {
  EngineReport report{.time = cycle_timing_ ? "cycle" : "stream", .steps_checked = cycle_steps_};
  if (steps_ > 0) report.values = cycle_steps_ == steps_ ? "cycle" : "values";
  if (fidelity_ == Fidelity::automatic && stream_timing_ && cycle_timing_) {
    report.stream_error = double(stream_timing_->cycles) / double(cycle_timing_->cycles) - 1;
  }
  return report;
}

ValuesEngine& Engines::values_engine() {
  if (!values_engine_) values_engine_ = std::make_unique<ValuesEngine>(program_.dataflow, threads_);
  return *values_engine_;
}

int64_t Engines::steps_for_cycle_engine() {
  if (fidelity_ == Fidelity::stream) return 0;
  if (fidelity_ == Fidelity::cycle) return std::numeric_limits<int64_t>::max();
  if (!affordable_steps_) {
    const double steps = kMostEffort / cycle_engine_effort(program_, chip_);
    affordable_steps_ = int64_t(std::min(double(kMostCheckedSteps), steps));
    // It is held against the cycle engine, if that runs at all.
    stream_timing();
  }
  return *affordable_steps_;
}

const StepTiming& Engines::stream_timing() {
  if (!stream_timing_) stream_timing_ = time_by_stream(program_, chip_);
  return *stream_timing_;
}

void Engines::compare_bits(const TensorValues& by_cycle, const TensorValues& by_values) const {
  for (size_t id = 0; id < by_cycle.size(); ++id) {
    const Tensor& tensor = program_.dataflow.tensors[id];
    if (tensor.lifetime != Lifetime::variable && tensor.lifetime != Lifetime::output) continue;
    ensure(by_cycle[id].size() == by_values[id].size(), "an engine left out " + tensor.name);
    for (size_t i = 0; i < by_cycle[id].size(); ++i) {
      if (encode(kFloat32, by_cycle[id][i]) == encode(kFloat32, by_values[id][i])) continue;
      throw InternalError(
          fmt::format("element {} of {} is {:a} on the cycle engine and {:a} on the values engine",
                      i, tensor.name, by_cycle[id][i], by_values[id][i]));
    }
  }
}

}  // namespace wafersim
