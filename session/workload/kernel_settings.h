#pragma once

#include "base/setting.h"
#include "mapping/kernels/kernel.h"

namespace wafersim {

/// A workload's `kernel`. A key that its type does not use is unknown.
Kernel read_kernel(const Setting& setting, const Chip& chip);

}  // namespace wafersim
