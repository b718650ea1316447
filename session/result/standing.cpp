#include "session/result/standing.h"

#include <string>

namespace wafersim {
namespace {

/// How the model was written, which says what kinds of layer it has.
std::string family_of(const Workload& workload, const Result& result) {
  if (result.model->expert_capacity) return "a mixture of experts";
  if (!Section(workload.document.root).section("model").find("transformer"))
    return "a list of layers";
  return workload.model.weight_sparsity > 0 ? "a sparse transformer" : "transformer";
}

}  // namespace

Standing standing_of(const Workload& workload, const Result& result) {
  const Result::Model& model = result.model.value();
  const std::optional<Size>& grid = workload.run.mapping.grid;
  const bool is_confined = grid && grid->area() < result.mapping->pes_available;
  Traits traits{{"model", family_of(workload, result)},
                {"mode", std::string(kModeNames[size_t(model.mode)])},
                {"precision", model.policy},
                {"grid", is_confined ? "a part" : "whole"},
                {"parameters", model.parameters},
                {"batch_size", model.batch_size},
                {"systems", int64_t{result.mapping->sharing.systems}}};
  if (const ModelInput& tokens = workload.model.inputs.front(); tokens.id_count) {
    traits["sequence_length"] = element_count(tokens.shape);
  }
  return workload.validated.standing_of(std::string(name_of(result.mapping->execution)), traits);
}

Standing standing_of(const KernelWorkload& workload, const Result& result) {
  const Kernel& kernel = result.kernel.value();
  Traits traits{{"dtype", name_of(kernel.format)},
                {"width", int64_t{kernel.grid.width}},
                {"height", int64_t{kernel.grid.height}},
                {"elements", kernel.elements},
                {"count", kernel.count}};
  if (kernel.algorithm) {
    traits["algorithm"] = std::string(kReduceAlgorithmNames[size_t(*kernel.algorithm)]);
  }
  return workload.validated.standing_of(std::string(kKernelTypeNames[size_t(kernel.type)]), traits);
}

}  // namespace wafersim
