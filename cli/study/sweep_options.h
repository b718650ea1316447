#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wafersim {

/// The flags that only `wafersim sweep` has.
struct SweepOptions {
  std::string study;
  std::optional<int> jobs;
  bool slurm = false;
  std::vector<std::string> sbatch;  ///< Options to pass on, such as `--time=30`.
  std::optional<int> task;          ///< Set when Slurm runs this as a task of an array.
};

}  // namespace wafersim
