// Reductions, and the contractions that are no matrix products because they would have a single row
// or column: sums of squares, depthwise convolutions, and a matrix times a vector.

#include <algorithm>
#include <array>
#include <utility>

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

/// An input, as the totals see it.
struct Source {
  size_t input = 0;
  PerAxis starts{};       ///< Its strides along the axes of the output.
  int64_t last_term = 0;  ///< The furthest from a total's start.
};

class Reduction final : public Operation {
 public:
  Reduction(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive),
        output_(dataflow.tensors[primitive.outputs[0].tensor]),
        output_strides_(strides_in_space(dataflow, primitive.outputs[0])),
        views_(views_of_inputs(dataflow, primitive)) {
    const std::vector<int>& kept = primitive.outputs[0].axes;
    for (size_t input = 0; input < views_.size(); ++input) {
      Source& source = sources_.emplace_back(Source{input});
      for (size_t axis = 0; axis < kept.size(); ++axis) {
        source.starts[axis] = strides_of(source)[kept[axis]];
      }
    }
    if (Walk(Box::whole(output_.shape), sources_[0].starts).stride() != 1) {
      std::ranges::reverse(sources_);
    }

    // No order changes a maximum, and a single block has the longest runs.
    const auto order = std::span(primitive.order)
                           .first(primitive.combine == Combine::sum ? primitive.order.size() : 0);
    for_each_block(summed_subspace(primitive), order,
                   [&](const Box& block, SumStep step) { add_runs(block, step); });
  }

  NumericCounts run(const StepContext& context) override {
    open_all(views_, context, inputs_);
    float* const output = context.tensors[primitive_.outputs[0].tensor];
    const Box whole = Box::whole(output_.shape);
    const int64_t terms = element_count(primitive_.space) / whole.size();

    SharedTotal<RoundingReport> total;
    for_each_box(
        context.pool, whole, std::min(terms, kTaskWork / kLeastTotals),
        [&](const Box& box) { total.add(compute(box, output + whole.place_of(box.origin))); });
    return faults_of_sum(primitive_, inputs_, {output, output_strides_}, total.value());
  }

 private:
  const PerAxis& strides_of(const Source& source) const { return views_[source.input].strides(); }

  /// A single input stands for both.
  void add_runs(const Box& block, SumStep step) {
    const PerAxis& first = strides_of(sources_.front());
    const PerAxis& second = strides_of(sources_.back());
    Walk a(block, first), b(block, second);
    take_together(a, b, step.terms, [&](int64_t offset_a, int64_t offset_b, int64_t count) {
      const TermRun& run = runs_.emplace_back(TermRun{
          {.terms = count, .resumes = std::exchange(step.resumes, true)},
          {offset_of(block.origin, first) + offset_a, offset_of(block.origin, second) + offset_b},
          {a.stride(), b.stride()}});
      for (size_t i = 0; i < sources_.size(); ++i) {
        const int64_t last = run.offsets[i] + (count - 1) * run.strides[i];
        sources_[i].last_term = std::max({sources_[i].last_term, run.offsets[i], last});
      }
    });
    runs_.back().step.joins = step.joins;
  }

  /// For a box of the output whose elements are side by side.
  RoundingReport compute(const Box& box, float* output) const {
    std::array<ReductionInput, 2> inputs;
    for (size_t i = 0; i < sources_.size(); ++i) {
      const auto& [input, starts, last_term] = sources_[i];
      const int64_t first = offset_of(box.origin, starts);
      inputs[i] = {inputs_[input].data + first, Walk(box, starts),
                   views_[input].room() - first - last_term - kMaxLanes + 1};
    }
    RoundingReport report;
    std::array<float, kStripLength + kMaxLanes> strip;
    for (int64_t done = 0; done < box.size(); done += kStripLength) {
      const std::span<float> totals(strip.data(), std::min(kStripLength, box.size() - done));
      reduce_terms({runs_, primitive_.combine, primitive_.sum_format, primitive_.rounds_joins},
                   std::span(inputs).first(sources_.size()), std::ssize(totals), totals.data());
      report += round_in_place(output_.format, totals);
      std::ranges::copy(totals, output + done);
    }
    return report;
  }

  const Primitive& primitive_;
  const Tensor& output_;
  PerAxis output_strides_;
  std::vector<InputView> views_;
  std::vector<Source> sources_;  ///< In the order that suits the kernel.
  std::vector<TermRun> runs_;
  std::vector<Strided<const float>> inputs_;
};

}  // namespace

std::unique_ptr<Operation> plan_reduction(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Reduction>(dataflow, primitive);
}

}  // namespace wafersim
