#include <algorithm>
#include <array>

#include "base/error.h"
#include "pe/walk.h"
#include "sim/values/indexing.h"
#include "sim/values/operation.h"
#include "sim/values/sum_faults.h"

namespace wafersim {
namespace {

/// Evenly spaced terms of a total.
struct Run {
  int64_t offset = 0;
  int64_t count = 0;
  int64_t stride = 0;
};
using Block = std::vector<Run>;
using Group = std::vector<Block>;  ///< A block of the first entry of the order.

/// Totals whose terms lie side by side in the input, so that vectors can take them together.
struct Bundle {
  size_t first = 0;
  size_t width = 0;
};
constexpr size_t kMaxBundleWidth = 128;

class Reduction final : public Operation {
 public:
  Reduction(const Dataflow& dataflow, const Primitive& primitive)
      : dataflow_(dataflow), primitive_(primitive), how_(primitive.combine) {
    ensure(primitive.order.size() <= 2, "a reduction is spread over at most two lines");
    const PerAxis strides = strides_in_space(dataflow, primitive.inputs[0]);
    const Box kept = kept_subspace(primitive);
    sources_ = offsets_in({kept}, strides);
    destinations_ = offsets_in({kept}, strides_in_space(dataflow, primitive.outputs[0]));
    plan_bundles();
    plan_groups(strides);
  }

  NumericCounts run(const StepContext& context) override {
    const float* const input = context.tensors[primitive_.inputs[0].tensor];
    const TensorId output = primitive_.outputs[0].tensor;
    float* const totals = context.tensors[output];

    const int64_t bundles = std::ssize(bundles_);
    const int64_t work = element_count(primitive_.space) / bundles;
    for_each_range(context.pool, bundles, work, [&](int64_t first, int64_t count) {
      for (const Bundle& bundle : std::span(bundles_).subspan(first, count)) {
        reduce(bundle, input, totals);
      }
    });
    const RoundingReport rounding =
        round_in_place(dataflow_.tensors[output].format, {totals, destinations_.size()});
    return faults_of_sum(dataflow_, primitive_, context.tensors, rounding);
  }

 private:
  void plan_bundles() {
    for (size_t total = 0; total < sources_.size(); ++total) {
      const bool adjoins = total > 0 && sources_[total] == sources_[total - 1] + 1;
      if (!adjoins || bundles_.back().width == kMaxBundleWidth) bundles_.push_back({total, 0});
      ++bundles_.back().width;
    }
  }

  void plan_groups(const PerAxis& strides) {
    // No order changes a maximum, and a single block has the longest runs.
    const auto order = how_ == Combine::sum ? primitive_.order : std::vector<SumLevel>();
    for (const Box& outer : blocks_of(summed_subspace(primitive_), order, 0)) {
      Group& group = groups_.emplace_back();
      for (const Box& inner : blocks_of(outer, order, 1)) {
        Block& block = group.emplace_back();
        Walk walk(inner, strides);
        walk.take(inner.size(), [&](int64_t offset, int64_t count) {
          block.push_back({offset_of(inner.origin, strides) + offset, count, walk.stride()});
        });
      }
    }
  }

  void reduce(const Bundle& bundle, const float* input, float* output) const {
    const float* const terms = input + sources_[bundle.first];
    std::array<float, kMaxBundleWidth> storage;
    const std::span<float> totals(storage.data(), bundle.width);
    join(groups_, terms, totals);
    for (size_t i = 0; i < bundle.width; ++i) output[destinations_[bundle.first + i]] = totals[i];
  }

  void join(const Block& block, const float* terms, std::span<float> totals) const {
    std::ranges::fill(totals, identity_of(how_));
    for (const Run& run : block)
      combine_rows(how_, totals, terms + run.offset, run.count, run.stride);
  }

  /// The first part's results take in those of the others.
  template <typename Part>
  void join(const std::vector<Part>& parts, const float* terms, std::span<float> totals) const {
    join(parts[0], terms, totals);
    std::array<float, kMaxBundleWidth> partial;
    for (const Part& part : std::span(parts).subspan(1)) {
      join(part, terms, {partial.data(), totals.size()});
      combine_rows(how_, totals, partial.data(), 1, 0);
    }
  }

  const Dataflow& dataflow_;
  const Primitive& primitive_;
  Combine how_;
  std::vector<int64_t> sources_;       ///< For each total, where its terms start in the input.
  std::vector<int64_t> destinations_;  ///< For each total, its place in the output.
  std::vector<Bundle> bundles_;
  std::vector<Group> groups_;
};

}  // namespace

std::unique_ptr<Operation> plan_reduction(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Reduction>(dataflow, primitive);
}

}  // namespace wafersim
