#include "session/diagnosis/examined_run.h"

#include <utility>

#include "session/commands.h"
#include "session/storage/model_dir.h"

namespace wafersim {

Result run_examined(Workload workload, RunOptions options, Examiner& examiner,
                    const std::filesystem::path& scratch) {
  const auto checkpoints = ModelDir(workload.run.model_dir).checkpoints();
  if (options.resume && !checkpoints.empty()) {
    std::filesystem::create_symlink(absolute(checkpoints.back()),
                                    scratch / checkpoints.back().filename());
  }
  workload.run.model_dir = scratch;
  workload.run.vcd.reset();
  options.observer = &examiner;
  options.checkpoints = false;
  options.on_stored = [](Result&) {};
  Result result = run_workload(std::move(workload), options);
  if (result.numerics) result.diagnosis = examiner.diagnosis(result.status == Status::diverged);
  return result;
}

}  // namespace wafersim
