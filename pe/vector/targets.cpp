#include "pe/vector/targets.h"

#include "base/error.h"
#include "pe/vector/compiled_targets.h"

#include <hwy/targets.h>

namespace wafersim {

std::vector<std::string> vector_targets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

ForcedVectorTarget::ForcedVectorTarget(std::string_view name) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name != hwy::TargetName(target)) continue;
    hwy::SetSupportedTargetsForTest(target);
    return;
  }
  throw InternalError("this machine has no such vector target");
}

ForcedVectorTarget::~ForcedVectorTarget() { hwy::SetSupportedTargetsForTest(0); }

}  // namespace wafersim
