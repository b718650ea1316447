// A lookup lists the rows that its indices select, sorts them by their place in the output and in
// its sums, and joins those of each place. The terms that it leaves out would all be +0.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "pe/walk.h"
#include "sim/values/indexing.h"
#include "sim/values/operation.h"
#include "sim/values/sum_faults.h"
#include "sim/values/sum_order.h"

namespace wafersim {
namespace {

/// A row of the second input that an index selects.
struct Match {
  int64_t destination = 0;
  int64_t source = 0;
  std::span<const int64_t> blocks;  ///< That hold it, at each level of the order.
  int64_t place = 0;                ///< In the summed axes, row-major.
};

bool comes_before(const Match& a, const Match& b) {
  if (a.destination != b.destination) return a.destination < b.destination;
  const auto [in_a, in_b] = std::ranges::mismatch(a.blocks, b.blocks);
  return in_a == a.blocks.end() ? a.place < b.place : *in_a < *in_b;
}

class Lookup final : public Operation {
 public:
  Lookup(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive),
        format_(dataflow.tensors[primitive.outputs[0].tensor].format),
        index_strides_(strides_in_space(dataflow, primitive.inputs[0])),
        source_strides_(strides_in_space(dataflow, primitive.inputs[1])),
        output_strides_(strides_in_space(dataflow, primitive.outputs[0])),
        summed_(summed_subspace(primitive)) {
    const auto in_row = [&](int axis) {
      return axis != primitive.index_axis && primitive.outputs[0].varies_along(axis) &&
             !primitive.inputs[0].varies_along(axis);
    };
    const Box row = subspace(primitive.space, in_row);
    row_sources_ = offsets_in(row, source_strides_);
    row_destinations_ = offsets_in(row, output_strides_);
    places_ = subspace(primitive.space,
                       [&](int axis) { return axis != primitive.index_axis && !in_row(axis); });
    blocks_.resize(places_.size() * primitive.order.size());
  }

  NumericCounts run(const StepContext& context) override {
    const float* const input = context.tensors[primitive_.inputs[1].tensor];
    float* const output = context.tensors[primitive_.outputs[0].tensor];
    std::fill_n(output, kept_subspace(primitive_).size(), 0.0f);
    find_matches(context.tensors[primitive_.inputs[0].tensor]);

    NumericCounts counts;
    for (auto first = matches_.begin(); first != matches_.end();) {
      const auto end = std::find_if(first, matches_.end(), [&](const Match& match) {
        return match.destination != first->destination;
      });
      const std::span<float> totals = sum({first, end}, input);
      counts += round({first, end}, input, totals);
      for (size_t i = 0; i < totals.size(); ++i) {
        output[first->destination + row_destinations_[i]] = totals[i];
      }
      first = end;
    }
    return counts;
  }

 private:
  void find_matches(const float* indices) {
    const int axis = primitive_.index_axis;
    const size_t levels = primitive_.order.size();
    const PerAxis place_strides = strides_within(summed_);
    matches_.clear();
    PerAxis place{};
    do {
      const double index = indices[offset_of(place, index_strides_)];
      const bool in_range = index >= 0 && index < static_cast<double>(primitive_.space[axis]);
      if (!in_range || index != std::floor(index)) continue;
      PerAxis term = place;
      term[axis] = static_cast<int64_t>(index);
      const std::span<int64_t> blocks =
          std::span(blocks_).subspan(matches_.size() * levels, levels);
      find_blocks(summed_, primitive_.order, term, blocks);
      matches_.push_back({offset_of(term, output_strides_), offset_of(term, source_strides_),
                          blocks, offset_of(term, place_strides)});
    } while (places_.advance(place));
    std::ranges::sort(matches_, comes_before);
  }

  /// Evaluates the rows as a parser would an expression, with a stack of those that must wait.
  std::span<float> sum(std::span<const Match> terms, const float* input) {
    const size_t width = row_sources_.size();
    const auto join_down_to = [&](int binding) {
      for (; !bindings_.empty() && bindings_.back() >= binding; bindings_.pop_back()) {
        float* const top = &unfinished_[bindings_.size() * width];
        std::transform(top - width, top, top, top - width, std::plus());
        round_running_sums({top - width, width});
      }
    };
    for (size_t term = 0; term < terms.size(); ++term) {
      if (term > 0) {
        const int binding =
            binding_between(primitive_.order, terms[term - 1].blocks, terms[term].blocks);
        join_down_to(binding);
        bindings_.push_back(binding);
      }
      unfinished_.resize(std::max(unfinished_.size(), (bindings_.size() + 1) * width));
      float* const top = &unfinished_[bindings_.size() * width];
      const float* const row = input + terms[term].source;
      for (size_t i = 0; i < width; ++i) top[i] = block_result(row[row_sources_[i]]);
      round_running_sums({top, width});
    }
    join_down_to(std::numeric_limits<int>::min());
    return {unfinished_.data(), width};
  }

  void round_running_sums(std::span<float> sums) const {
    if (primitive_.sum_format == kFloat32) return;
    round_in_place(primitive_.sum_format, sums);
    std::ranges::transform(sums, sums.begin(), block_result);
  }

  NumericCounts round(std::span<const Match> terms, const float* input,
                      std::span<float> totals) const {
    const RoundingReport rounding = round_in_place(format_, totals);
    NumericCounts counts{.underflows = rounding.counts.underflows};
    for (size_t i = 0; !rounding.all_finite && i < totals.size(); ++i) {
      Health worst = Health::finite;
      for (const Match& term : terms) {
        worst = std::max(worst, health_of(input[term.source + row_sources_[i]]));
      }
      counts += fault_of_total(totals[i], worst);
    }
    return counts;
  }

  const Primitive& primitive_;
  Format format_;
  PerAxis index_strides_;
  PerAxis source_strides_;
  PerAxis output_strides_;
  Box summed_;
  /// A row lies along the kept axes on which the index does not depend.
  std::vector<int64_t> row_sources_;
  std::vector<int64_t> row_destinations_;
  Box places_;  ///< Each selects at most one row.

  std::vector<Match> matches_;
  std::vector<int64_t> blocks_;
  std::vector<float> unfinished_;  ///< A stack of rows.
  std::vector<int> bindings_;      ///< Between each of them and the next.
};

}  // namespace

std::unique_ptr<Operation> plan_lookup(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Lookup>(dataflow, primitive);
}

}  // namespace wafersim
