#include <algorithm>
#include <array>

#include "pe/vector/reduction_kernel.h"
#include "pe/walk.h"
#include "sim/values/indexing.h"
#include "sim/values/input_view.h"
#include "sim/values/operation.h"
#include "sim/values/sum_faults.h"
#include "sim/values/sum_order.h"

namespace wafersim {
namespace {

/// However long their sums, a task has this many totals, to fill the kernel's vectors.
constexpr int64_t kLeastTotals = 64;
constexpr int64_t kStripLength = 1024;

class Reduction final : public Operation {
 public:
  Reduction(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive),
        output_(dataflow.tensors[primitive.outputs[0].tensor]),
        output_strides_(strides_in_space(dataflow, primitive.outputs[0])),
        input_(dataflow, primitive, 0) {
    const std::vector<int>& kept = primitive.outputs[0].axes;
    for (size_t axis = 0; axis < kept.size(); ++axis) starts_[axis] = input_.strides()[kept[axis]];

    // No order changes a maximum, and a single block has the longest runs.
    const auto order = std::span(primitive.order)
                           .first(primitive.combine == Combine::sum ? primitive.order.size() : 0);
    for_each_block(summed_subspace(primitive), order,
                   [&](const Box& block, SumStep step) { add_runs(block, step); });
  }

  NumericCounts run(const StepContext& context) override {
    const Strided<const float> input{input_.open(context), input_.strides()};
    float* const output = context.tensors[primitive_.outputs[0].tensor];
    const Box whole = Box::whole(output_.shape);
    const int64_t terms = element_count(primitive_.space) / whole.size();

    SharedTotal<RoundingReport> total;
    for_each_box(context.pool, whole, std::min(terms, kTaskWork / kLeastTotals),
                 [&](const Box& box) {
                   total.add(compute(box, input.data, output + whole.place_of(box.origin)));
                 });
    return faults_of_sum(primitive_, {&input, 1}, {output, output_strides_}, total.value());
  }

 private:
  void add_runs(const Box& block, SumStep step) {
    const int64_t first = offset_of(block.origin, input_.strides());
    Walk walk(block, input_.strides());
    walk.take(step.terms, [&](int64_t offset, int64_t count) {
      runs_.push_back({{.terms = count, .resumes = step.resumes}, first + offset, walk.stride()});
      step.resumes = true;
      last_term_ =
          std::max(last_term_, first + offset + std::max<int64_t>((count - 1) * walk.stride(), 0));
    });
    runs_.back().step.joins = step.joins;
  }

  /// For a box of the output whose elements are side by side.
  RoundingReport compute(const Box& box, const float* input, float* output) const {
    const int64_t first = offset_of(box.origin, starts_);
    const ReductionTerms terms{primitive_.combine, runs_, input + first,
                               input_.room() - first - last_term_ - kMaxLanes + 1};
    Walk starts(box, starts_);
    RoundingReport report;
    std::array<float, kStripLength + kMaxLanes> strip;
    for (int64_t done = 0; done < box.size(); done += kStripLength) {
      const std::span<float> totals(strip.data(), std::min(kStripLength, box.size() - done));
      reduce_terms(terms, starts, std::ssize(totals), totals.data());
      report += round_in_place(output_.format, totals);
      std::ranges::copy(totals, output + done);
    }
    return report;
  }

  const Primitive& primitive_;
  const Tensor& output_;
  PerAxis output_strides_;
  InputView input_;
  PerAxis starts_{};  ///< The input's strides along the axes of the output.
  std::vector<TermRun> runs_;
  int64_t last_term_ = 0;  ///< The furthest from a total's start.
};

}  // namespace

std::unique_ptr<Operation> plan_reduction(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Reduction>(dataflow, primitive);
}

}  // namespace wafersim
