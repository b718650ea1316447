#pragma once

#include "session/result/result.h"
#include "session/storage/model_dir.h"
#include "session/workload/workload.h"

namespace wafersim {

void run_traffic(const TrafficWorkload& workload, int threads, const ModelDir& folder,
                 Result& result);

}  // namespace wafersim
