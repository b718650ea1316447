#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/setting.h"
#include "graph/ops/builder.h"
#include "graph/optimizers/schedule.h"

namespace wafersim {

/// What the host knows before a step of training.
struct StepState {
  double learning_rate = 0;
  int64_t updates = 0;  ///< Made so far. A step that overflowed made none.
  double loss_scale = 1;
};

/// A number that changes from step to step. The host computes it, so the graph stays the same.
using StepScalar = std::function<double(const StepState&)>;

/// What an optimizer can ask for as it updates one weight. All has the weight's format.
class UpdateScope {
 public:
  using Next = std::function<ops::Value(const ops::Value&)>;

  /// State of the weight's shape, which starts at `initial`. `next` makes its new value from its
  /// old one, and that is returned.
  virtual ops::Value advance_from(double initial, std::string_view slot, const Next& next) = 0;
  ops::Value advance(std::string_view slot, const Next& next) {
    return advance_from(0, slot, next);
  }
  /// An input of the step. All weights share the scalar of one name.
  virtual ops::Value scalar(std::string_view name, StepScalar value) = 0;

  ops::Value learning_rate() {
    return scalar("learning_rate", [](const StepState& state) { return state.learning_rate; });
  }

 protected:
  ~UpdateScope() = default;
};

/// A weight's next value, by element-wise ops over its shape.
using UpdateRule =
    std::function<ops::Value(const ops::Value& weight, const ops::Value& gradient, UpdateScope&)>;

/// A bound on gradients, after the loss scale has been taken out of them.
struct Clipping {
  enum class Of : uint8_t { nothing, each_element, each_norm, global_norm };

  Of of = Of::nothing;
  double limit = 0;
};

struct Optimizer {
  std::string type;
  Schedule learning_rate;
  UpdateRule update;
  Clipping clipping;
};

/// Reads a workload's `optimizer`: a name, or a map with `type`. Null is plain SGD.
Optimizer read_optimizer(const Setting& setting);

}  // namespace wafersim
