#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "session/result/result.h"
#include "session/session.h"
#include "session/storage/event_file.h"
#include "session/storage/model_dir.h"

namespace wafersim {

/// The curves of a training run, for TensorBoard. Each flush makes a new event file: a file is then
/// whole or absent, and a TensorBoard that is watching would not see one that was replaced.
class TrainingLog {
 public:
  /// Removes any events from `first_step` on. The first file that cannot be written is noted in
  /// `result`, and stops nothing.
  TrainingLog(Session& session, const ModelDir& folder, int64_t first_step, Result& result);

  /// Notes the step that the session has just taken with this loss scale.
  void add_step(double loss_scale);
  /// Must come before each checkpoint, so that no file has steps from both sides of one.
  void flush();

 private:
  Session& session_;
  const ModelDir& folder_;
  Result& result_;
  bool has_failed_ = false;
  std::vector<ScalarEvent> pending_;
  std::chrono::steady_clock::time_point flushed_ = std::chrono::steady_clock::now();
};

}  // namespace wafersim
