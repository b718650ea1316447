#pragma once

#include "session/result/result.h"
#include "session/session.h"

// Each of these ends a result as `diverged` if it finds cause.

namespace wafersim {

/// After a step: is its loss finite?
void check_loss(Session& session, const StepOutput& output, Result& result);

/// After training: did any step update the weights, and are they finite?
void check_training(Session& session, Result& result);

}  // namespace wafersim
