// A product with a masked factor or result. The dense kernels give the same bits, since a term of 0
// changes no sum, unless that 0 meets an infinity. The few totals that this spoils are summed
// again.

#include <algorithm>
#include <array>
#include <cmath>

#include "pe/walk.h"
#include "sim/values/indexing.h"
#include "sim/values/input_view.h"
#include "sim/values/late_rounding.h"
#include "sim/values/operation.h"
#include "sim/values/sum_faults.h"
#include "sim/values/sum_order.h"

namespace wafersim {
namespace {

class SparseProduct final : public Operation {
 public:
  SparseProduct(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive),
        output_(dataflow.tensors[primitive.outputs[0].tensor]),
        output_strides_(strides_in_space(dataflow, primitive.outputs[0])),
        views_(views_of_inputs(dataflow, primitive)),
        dense_(dataflow, primitive, plan_contraction) {
    for_each_block(summed_subspace(primitive), primitive.order,
                   [&](const Box& block, SumStep step) { blocks_.emplace_back(block, step); });
  }

  NumericCounts run(const StepContext& context) override {
    dense_.run(context);
    const std::span<float> totals(context.tensors[primitive_.outputs[0].tensor],
                                  element_count(output_.shape));
    output_.mask.apply(output_.shape, totals);

    RoundingReport report = round_in_place(output_.format, totals);
    if (report.all_finite) return report.counts;

    open_all(views_, context, inputs_);
    kept_subspace(primitive_).for_each_index([&](const PerAxis& index) {
      const std::span<float> total = totals.subspan(offset_of(index, output_strides_), 1);
      if (primitive_.performed.empty() || !std::isnan(total[0])) return;
      total[0] = sum_of_performed_terms(index);
      report += round_in_place(output_.format, total);
    });
    return faults_of_sum(primitive_, inputs_, {totals.data(), output_strides_}, report);
  }

 private:
  float sum_of_performed_terms(const PerAxis& result) const {
    std::array<float, kMaxUnfinishedSums> sums{};
    const Format join_format = primitive_.rounds_joins ? primitive_.sum_format : kFloat32;
    int top = -1;
    for (const auto& [block, step] : blocks_) {
      if (!step.resumes) sums[++top] = 0;
      PerAxis term = block.origin;
      do {
        PerAxis index{};
        std::ranges::transform(result, term, index.begin(), std::plus<>());
        if (!primitive_.performed.keeps(index)) continue;
        sums[top] =
            multiply_add(primitive_.sum_format, sums[top], factor(0, index), factor(1, index));
        if (std::isnan(sums[top])) return sums[top];
      } while (block.advance(term));
      sums[top] = block_result(sums[top]);
      for (int join = 0; join < step.joins; ++join, --top) {
        sums[top - 1] = block_result(round_to(join_format, sums[top - 1] + sums[top]));
      }
    }
    return sums[0];
  }

  float factor(size_t input, const PerAxis& index) const {
    return inputs_[input].data[offset_of(index, inputs_[input].strides)];
  }

  const Primitive& primitive_;
  const Tensor& output_;
  PerAxis output_strides_;
  std::vector<InputView> views_;
  std::vector<Strided<const float>> inputs_;
  UnroundedSum dense_;
  std::vector<std::pair<Box, SumStep>> blocks_;
};

}  // namespace

std::unique_ptr<Operation> plan_sparse_product(const Dataflow& dataflow,
                                               const Primitive& primitive) {
  return std::make_unique<SparseProduct>(dataflow, primitive);
}

}  // namespace wafersim
