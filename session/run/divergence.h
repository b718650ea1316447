#pragma once

#include "session/result/result.h"
#include "session/session.h"

namespace wafersim {

/// After a step: is its loss finite? If not, this ends the result as `diverged`.
void check_loss(Session& session, const StepOutput& output, Result& result);

/// Likewise after training: did any step update the weights, and are they finite?
void check_training(Session& session, Result& result);

/// After any run: warns if activations left the range of a format that stays finite all the same.
void warn_of_saturation(Session& session, Result& result);

}  // namespace wafersim
