#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "python/bindings/arrays.h"
#include "session/workload/workload.h"

namespace wafersim {

/// A workload as Python gives it: a document, and the arrays that no document can hold.
struct Job {
  WorkloadDocument document;
  std::vector<ArrayIn<float>> inputs;  ///< If there are any, they take the place of the data.
  std::vector<ArrayIn<float>> labels;
  std::map<std::string, ArrayIn<float>> weights;  ///< By `<layer>/<weight>`; all of them or none.

  AnyWorkload read() const;
};

}  // namespace wafersim
