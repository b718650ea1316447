// The kernels round totals to the nearest as they go, and tell a fault by the infinity that it
// leaves. Where that will not do, they work in float32 and the totals are rounded afterwards.

#include "sim/values/late_rounding.h"

#include <algorithm>
#include <array>
#include <utility>

namespace wafersim {
namespace {

class LateRounding final : public Operation {
 public:
  LateRounding(const Dataflow& dataflow, const Primitive& sum, Planner plan)
      : output_id_(sum.outputs[0].tensor),
        output_(dataflow.tensors[output_id_]),
        unrounded_(dataflow, sum, plan) {}

  NumericCounts run(const StepContext& context) override {
    SharedTotal<NumericCounts> total;
    total.add(unrounded_.run(context));
    const std::span<float> totals(context.tensors[output_id_], element_count(output_.shape));
    const Dither dither{context.key, output_.dither};
    for_each_range(context.pool, std::ssize(totals), 4, [&](int64_t first, int64_t count) {
      total.add(round_in_place(output_.format, totals.subspan(first, count), dither, first).counts);
    });
    return total.value();
  }

 private:
  TensorId output_id_;
  const Tensor& output_;
  UnroundedSum unrounded_;
};

}  // namespace

UnroundedSum::UnroundedSum(const Dataflow& dataflow, Primitive sum, Planner plan) {
  const auto take = [&](Access& access) {
    ids_.push_back(access.tensor);
    alone_.tensors.push_back(dataflow.tensors[access.tensor]);
    access.tensor = static_cast<TensorId>(ids_.size()) - 1;
  };
  std::ranges::for_each(sum.inputs, take);
  take(sum.outputs[0]);
  alone_.tensors.back().format = kFloat32;
  alone_.primitives = {std::move(sum)};
  operation_ = plan(alone_, alone_.primitives[0]);
}

NumericCounts UnroundedSum::run(const StepContext& context) {
  std::array<float*, 3> tensors{};
  std::ranges::transform(ids_, tensors.begin(), [&](TensorId id) { return context.tensors[id]; });
  return operation_->run(
      {tensors, context.key, context.pool, context.scratch, context.padded_inputs});
}

std::unique_ptr<Operation> plan_sum(const Dataflow& dataflow, const Primitive& sum, Planner plan) {
  const Tensor& output = dataflow.tensors[sum.outputs[0].tensor];
  if (output.dither == 0 && output.format.has_infinity && !output.format.hides_faults()) {
    return plan(dataflow, sum);
  }
  return std::make_unique<LateRounding>(dataflow, sum, plan);
}

}  // namespace wafersim
