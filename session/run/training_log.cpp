#include "session/run/training_log.h"

#include <utility>

#include "session/storage/storing.h"

namespace wafersim {
namespace {

constexpr std::chrono::minutes kTimeBetweenFlushes{1};

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

TrainingLog::TrainingLog(Session& session, const ModelDir& folder, int64_t first_step,
                         Result& result)
    : session_(session), folder_(folder), result_(result) {
  folder.remove_events_from(first_step);
}

void TrainingLog::add_step(double loss_scale) {
  const Workload& workload = session_.workload();
  const int64_t step = session_.history().steps - 1;
  const auto cycles = double(session_.compiled(Mode::train).engines.timing().cycles);
  const double rate = double(workload.data.batch_size) * workload.chip.clock_hz / cycles;
  const double now = seconds_since_1970();
  pending_.push_back({"loss", step, session_.history().losses.back(), now});
  pending_.push_back({"loss_scale", step, loss_scale, now});
  pending_.push_back({"samples_per_second", step, rate, now});
  if (std::chrono::steady_clock::now() - flushed_ >= kTimeBetweenFlushes) flush();
}

void TrainingLog::flush() {
  if (pending_.empty()) return;
  try {
    write_event_file(folder_.event_file(pending_.front().step), pending_);
  } catch (const InputError& failure) {
    if (!std::exchange(has_failed_, true)) note_not_stored(failure, result_);
  }
  pending_.clear();
  flushed_ = std::chrono::steady_clock::now();
}

}  // namespace wafersim
