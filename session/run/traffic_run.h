#pragma once

#include "session/result/result.h"
#include "session/workload/workload.h"

namespace wafersim {

void run_traffic(const TrafficWorkload& workload, int threads, Result& result);

}  // namespace wafersim
