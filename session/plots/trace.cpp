#include "session/plots/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "session/result/json.h"
#include "session/storage/storing.h"
#include "sim/conductor/conductor.h"

namespace wafersim {
namespace {

constexpr int kTraceFormatVersion = 1;
constexpr int64_t kMostTracedSteps = 4;
constexpr size_t kMostTracedSlices = 100'000;
constexpr size_t kLongestSliceName = 200;
/// Tracks are the threads of this one process, numbered on from it.
constexpr int kProcess = 1;

/// Perfetto multiplies by 1000 again, and some versions then drop the fraction: 1.011 gives 1010.
double as_microseconds(double nanoseconds) {
  const double nearest = nanoseconds / 1e3;
  return nearest * 1e3 < nanoseconds ? std::nextafter(nearest, nanoseconds) : nearest;
}

class TraceText {
 public:
  TraceText(const Result& result, const Chip& chip) : result_(result), chip_(chip) {
    describe("process_name", kProcess,
             {{"name", fmt::format("{} on {}", result.subject->workload, chip.name)}});
  }

  void add(const Track& track) {
    describe("thread_name", ++thread_, {{"name", track.name}});
    describe("thread_sort_index", thread_, {{"sort_index", thread_}});
    for (const TimeSlice& slice : track.slices) add(slice);
  }

  std::string finish(const Timeline& timeline) const {
    const Json about{{"format_version", kTraceFormatVersion},
                     {"clock_hz", chip_.clock_hz},
                     {"steps", timeline.steps},
                     {"resolution_cycles", timeline.resolution}};
    return fmt::format("{{\"traceEvents\":[{}\n],\"displayTimeUnit\":\"ns\",\"otherData\":{}}}\n",
                       events_, print_on_one_line(about));
  }

 private:
  void add_event(const Json& event) {
    events_ += (events_.empty() ? "\n" : ",\n") + print_on_one_line(event);
  }

  void describe(const char* what, int thread, const Json& args) {
    add_event({{"ph", "M"}, {"name", what}, {"pid", kProcess}, {"tid", thread}, {"args", args}});
  }

  /// Perfetto counts in whole nanoseconds. If it rounded a start and a length apart, neighbours
  /// could overlap, and it would drop one.
  double nanoseconds(Cycle cycle) const { return std::round(double(cycle) / chip_.clock_hz * 1e9); }

  std::string name_of_slice(const TimeSlice& slice) const {
    if (slice.layer == TimeSlice::kNoLayer) return "batch";
    const std::string& name =
        result_.model ? result_.layers[slice.layer].name : result_.subject->workload;
    return name.substr(0, kLongestSliceName) + (slice.is_mixed ? " and others" : "");
  }

  void add(const TimeSlice& slice) {
    Json args{{"step", slice.step}, {"cycles", slice.end - slice.start}};
    if (slice.micro_batch != TimeSlice::kWholeBatch) args["micro_batch"] = slice.micro_batch;
    if (slice.parts > 1) args["parts"] = slice.parts;
    const double start = nanoseconds(slice.start);
    add_event({{"ph", "X"},
               {"name", name_of_slice(slice)},
               {"cat", name_of(slice.bound.largest())},
               {"pid", kProcess},
               {"tid", thread_},
               {"ts", as_microseconds(start)},
               {"dur", as_microseconds(nanoseconds(slice.end) - start)},
               {"args", args}});
  }

  const Result& result_;
  const Chip& chip_;
  int thread_ = kProcess;
  std::string events_;
};

}  // namespace

void save_trace(const RunSettings& run, const Program& program, const Chip& chip, Result& result) {
  if (!run.trace) return;
  const auto steps = int(std::clamp<int64_t>(result.performance->steps, 1, kMostTracedSteps));
  const Timeline timeline =
      record_timeline(program, chip, result.performance->step.routines, steps, kMostTracedSlices);
  TraceText text(result, chip);
  for (const Track& track : timeline.tracks) text.add(track);
  store_file(result, *run.trace, text.finish(timeline), &Result::Files::trace);
}

}  // namespace wafersim
