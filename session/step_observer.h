#pragma once

namespace wafersim {

class Session;
struct Batch;
struct StepOutput;

/// Looks on as a session takes its steps, and changes nothing in it.
class StepObserver {
 public:
  virtual void before_step(Session& session, const Batch& batch) = 0;
  virtual void after_step(Session& session, const StepOutput& output) = 0;
  /// No step will follow.
  virtual void after_run(Session& session) = 0;

 protected:
  ~StepObserver() = default;
};

}  // namespace wafersim
