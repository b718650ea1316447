// A contraction is a batch of matrix products. Tables of offsets hide which axes make up the
// batch, the rows, the columns and the terms, and in what order they are stored.

#include <algorithm>

#include "base/error.h"
#include "pe/vector/matrix_kernel.h"
#include "sim/values/indexing.h"
#include "sim/values/operation.h"
#include "sim/values/sum_faults.h"

namespace wafersim {
namespace {

using Offsets = std::vector<int64_t>;

/// The totals are computed in patches of tiles. A patch's right panels are used again for each of
/// its left panels, so they should stay in the second-level cache. Every target's tile divides it.
constexpr int64_t kPatchRows = 96;
constexpr int64_t kPatchColumns = 64;

/// A vector pass over one float takes about as long as this many products.
constexpr int64_t kProductsPerPass = 8;

/// One of the two operands.
struct Factor {
  TensorId tensor = 0;
  Offsets matrices;
  Offsets lines;  ///< The left one's rows, or the right one's columns.
  Offsets terms;  ///< In the order of the sum.
};

/// A factor's matrices as the kernel reads them.
struct PackedFactor {
  PackedFactor(const Factor& source, int panel_width)
      : factor(source),
        width(panel_width),
        lines(ceil_div(std::ssize(source.lines), width) * width),
        terms(std::ssize(source.terms)) {}

  int64_t size() const { return std::ssize(factor.matrices) * lines * terms; }
  float* panel(int64_t matrix, int64_t line) const {
    return data + (matrix * lines + line) * terms;
  }

  void pack(const StepContext& context) const {
    const int64_t panels = lines / width;
    const auto pack_range = [&](int64_t first, int64_t count) {
      for (int64_t index = first; index < first + count; ++index) {
        const int64_t matrix = index / panels;
        const int64_t line = index % panels * width;
        const int64_t present = std::min<int64_t>(width, std::ssize(factor.lines) - line);
        pack_panel(context.tensors[factor.tensor] + factor.matrices[matrix],
                   std::span(factor.lines).subspan(line, present), factor.terms, width,
                   panel(matrix, line));
      }
    };
    for_each_range(context.pool, std::ssize(factor.matrices) * panels, 2 * width * terms,
                   pack_range);
  }

  const Factor& factor;
  int width;
  int64_t lines;  ///< With the zeros that fill the last panel.
  int64_t terms;
  float* data = nullptr;
};

/// Where a patch starts.
struct Patch {
  int64_t matrix = 0;
  int64_t row = 0;
  int64_t column = 0;
};

class Contraction final : public Operation {
 public:
  Contraction(const Dataflow& dataflow, const Primitive& primitive)
      : dataflow_(dataflow), primitive_(primitive), output_(primitive.outputs[0]) {
    ensure(primitive.order.size() <= 1, "a contraction is spread over at most one line");
    // Columns run along the output's last axis if they can, so that rows are stored in one piece.
    const bool swap =
        !output_.axes.empty() && !names_axis(primitive.inputs[1], output_.axes.back());
    const Access& left = primitive.inputs[swap ? 1 : 0];
    const Access& right = primitive.inputs[swap ? 0 : 1];

    const auto kept_where = [&](auto condition) {
      return subspace(primitive.space,
                      [&](int axis) { return names_axis(output_, axis) && condition(axis); });
    };
    const Box batch =
        kept_where([&](int i) { return names_axis(right, i) && names_axis(left, i); });
    const Box columns =
        kept_where([&](int i) { return names_axis(right, i) && !names_axis(left, i); });
    const Box rows = kept_where([&](int i) { return !names_axis(right, i); });
    const Box summed = summed_subspace(primitive);
    const std::vector<Box> blocks = blocks_of(summed, primitive.order, 0);

    const auto factor_of = [&](const Access& access, const Box& lines) {
      const PerAxis strides = strides_in_space(dataflow, access);
      return Factor{access.tensor, offsets_in({batch}, strides), offsets_in({lines}, strides),
                    offsets_in(blocks, strides)};
    };
    left_ = factor_of(left, rows);
    right_ = factor_of(right, columns);
    order_ = {.terms = summed.size(),
              .block = blocks[0].size(),
              .exact_products = products_are_exact(format_of(left), format_of(right))};

    const PerAxis strides = strides_in_space(dataflow, output_);
    output_matrices_ = offsets_in({batch}, strides);
    output_rows_ = offsets_in({rows}, strides);
    output_columns_ = offsets_in({columns}, strides);
    dense_rows_ =
        std::ranges::is_sorted(output_columns_) && output_columns_.back() == columns.size() - 1;

    for (int64_t matrix = 0; matrix < batch.size(); ++matrix) {
      for (int64_t column = 0; column < columns.size(); column += kPatchColumns) {
        for (int64_t row = 0; row < rows.size(); row += kPatchRows) {
          patches_.push_back({matrix, row, column});
        }
      }
    }
  }

  NumericCounts run(const StepContext& context) override {
    const ProductTile tile = product_tile();
    PackedFactor left(left_, tile.rows);
    PackedFactor right(right_, tile.columns);
    right.data = context.scratch.reserve(right.size() + left.size());
    left.data = right.data + right.size();
    left.pack(context);
    right.pack(context);

    const int64_t patches = std::ssize(patches_);
    const int64_t work = element_count(primitive_.space) / patches / kProductsPerPass;
    SharedTotal<RoundingReport> total;
    for_each_range(context.pool, patches, work, [&](int64_t first, int64_t count) {
      for (const Patch& patch : std::span(patches_).subspan(first, count)) {
        total.add(compute(patch, left, right, context.tensors[output_.tensor]));
      }
    });
    return faults_of_sum(dataflow_, primitive_, context.tensors, total.value());
  }

 private:
  Format format_of(const Access& access) const { return dataflow_.tensors[access.tensor].format; }

  /// Goes through a patch one row of tiles at a time.
  RoundingReport compute(const Patch& patch, const PackedFactor& left, const PackedFactor& right,
                         float* output) const {
    const int64_t end_row = std::min(patch.row + kPatchRows, std::ssize(output_rows_));
    const int64_t stride = std::min(kPatchColumns, right.lines - patch.column);
    thread_local AlignedFloats memory;
    const std::span<float> totals(memory.reserve(left.width * stride), left.width * stride);

    RoundingReport report;
    for (int64_t row = patch.row; row < end_row; row += left.width) {
      for (int64_t column = 0; column < stride; column += right.width) {
        multiply_panels(left.panel(patch.matrix, row),
                        right.panel(patch.matrix, patch.column + column), order_, &totals[column],
                        stride);
      }
      // Totals past the edges are 0 or NaN, and rounding counts neither.
      report += round_in_place(format_of(output_), totals);
      for (int64_t i = 0; i < std::min<int64_t>(left.width, end_row - row); ++i) {
        store_row(&totals[i * stride], patch.column,
                  output + output_matrices_[patch.matrix] + output_rows_[row + i]);
      }
    }
    return report;
  }

  void store_row(const float* totals, int64_t first_column, float* row) const {
    const int64_t count = std::min(kPatchColumns, std::ssize(output_columns_) - first_column);
    if (dense_rows_) {
      std::copy_n(totals, count, row + first_column);
    } else {
      for (int64_t i = 0; i < count; ++i) row[output_columns_[first_column + i]] = totals[i];
    }
  }

  const Dataflow& dataflow_;
  const Primitive& primitive_;
  const Access& output_;
  Factor left_;
  Factor right_;
  SumOrder order_;
  Offsets output_matrices_;
  Offsets output_rows_;
  Offsets output_columns_;
  bool dense_rows_ = false;
  std::vector<Patch> patches_;
};

}  // namespace

std::unique_ptr<Operation> plan_contraction(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Contraction>(dataflow, primitive);
}

}  // namespace wafersim
