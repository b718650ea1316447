// A contraction is a batch of matrix products. Tables of offsets hide which axes make up the
// batch, the rows, the columns and the terms, in what order they are stored, and any windows.

#include <algorithm>

#include "pe/vector/matrix_kernel.h"
#include "sim/values/indexing.h"
#include "sim/values/input_view.h"
#include "sim/values/operation.h"
#include "sim/values/sum_faults.h"
#include "sim/values/sum_order.h"

namespace wafersim {
namespace {

using Offsets = std::vector<int64_t>;

/// The totals are computed in patches of tiles, a stretch of terms at a time. What a patch uses in
/// a stretch should stay in the second-level cache. Every target's tiles divide a patch.
constexpr int64_t kPatchRows = 96;
constexpr int64_t kPatchColumns = 128;
constexpr int64_t kStretchTerms = 256;

/// A vector pass over one float takes about as long as this many products.
constexpr int64_t kProductsPerPass = 8;

/// One of the two operands.
struct Factor {
  size_t input = 0;
  Offsets matrices;
  Offsets lines;  ///< The left one's rows, or the right one's columns.
  Offsets terms;  ///< In the order of the sum.
};

/// Steps of the sum that a patch takes in one go.
struct Stretch {
  int64_t first_term = 0;
  int64_t terms = 0;
  int height = 0;  ///< Of the stack of unfinished sums, beforehand.
  std::vector<SumStep> steps;
};

/// The order of a sum, cut into stretches.
class Stretches {
 public:
  explicit Stretches(Format sum_format) : rounds_(sum_format != kFloat32) {}

  void add(SumStep step) {
    // To join a block of one term is to go on with that term, which is faster.
    if (step.terms == 1 && step.joins > 0 && !step.resumes && !rounds_) {
      step = {.terms = 1, .joins = step.joins - 1, .resumes = true};
    }
    for (; step.terms > kStretchTerms; step.terms -= kStretchTerms) {
      append({.terms = kStretchTerms, .resumes = step.resumes});
      step.resumes = true;
    }
    append(step);
  }

  const std::vector<Stretch>& all() const { return stretches_; }
  int greatest_height() const { return greatest_height_; }

 private:
  void append(SumStep step) {
    if (stretches_.empty() || stretches_.back().terms + step.terms > kStretchTerms) {
      stretches_.push_back({.first_term = terms_, .height = height_});
    }
    Stretch& stretch = stretches_.back();
    if (step.resumes && !stretch.steps.empty() && stretch.steps.back().joins == 0) {
      stretch.steps.back().terms += step.terms;
      stretch.steps.back().joins = step.joins;
    } else {
      stretch.steps.push_back(step);
    }
    stretch.terms += step.terms;
    terms_ += step.terms;
    height_ += step.growth();
    greatest_height_ = std::max(greatest_height_, height_);
  }

  bool rounds_;
  std::vector<Stretch> stretches_;
  int64_t terms_ = 0;
  int height_ = 0;
  int greatest_height_ = 0;
};

/// Where the operands and the output of one run are.
struct Operands {
  ProductTile tile;
  const float* left = nullptr;
  float* right = nullptr;  ///< Packed: the panels of each matrix in turn.
  float* output = nullptr;
};

struct Patch {
  int64_t matrix = 0;
  int64_t row = 0;
  int64_t rows = 0;
  int64_t column = 0;
};

class Contraction final : public Operation {
 public:
  Contraction(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive),
        views_(views_of_inputs(dataflow, primitive)),
        stretches_(primitive.sum_format),
        output_strides_(strides_in_space(dataflow, primitive.outputs[0])) {
    const Access& output = primitive.outputs[0];
    const auto format_of = [&](const Access& of) { return dataflow.tensors[of.tensor].format; };
    format_ = format_of(output);
    exact_ = products_are_exact(format_of(primitive.inputs[0]), format_of(primitive.inputs[1]));

    right_.input = input_of_columns(primitive);
    left_.input = 1 - right_.input;
    const auto kept_where = [&](auto condition) {
      return subspace(primitive.space, [&](int axis) {
        return output.varies_along(axis) &&
               condition(primitive.inputs[left_.input].varies_along(axis),
                         primitive.inputs[right_.input].varies_along(axis));
      });
    };
    const Box batch = kept_where([](bool in_left, bool in_right) { return in_right && in_left; });
    const Box columns =
        kept_where([](bool in_left, bool in_right) { return in_right && !in_left; });
    const Box rows = kept_where([](bool, bool in_right) { return !in_right; });

    output_matrices_ = offsets_in(batch, output_strides_);
    output_rows_ = offsets_in(rows, output_strides_);
    output_columns_ = offsets_in(columns, output_strides_);
    for (Factor* factor : {&left_, &right_}) {
      factor->matrices = offsets_in(batch, strides_of(*factor));
      factor->lines = offsets_in(factor == &left_ ? rows : columns, strides_of(*factor));
    }
    for_each_block(summed_subspace(primitive), primitive.order,
                   [&](const Box& block, SumStep step) {
                     for (Factor* factor : {&left_, &right_}) {
                       append_offsets(block, strides_of(*factor), factor->terms);
                     }
                     stretches_.add(step);
                   });

    // Rows that are side by side have their terms far apart, in cache lines of which a tile would
    // use little. That matters if it reads them again for many columns.
    packs_left_ =
        rows.size() > 1 && left_.lines[1] == left_.lines[0] + 1 && columns.size() > 2 * kMaxLanes;
  }

  NumericCounts run(const StepContext& context) override {
    open_all(views_, context, inputs_);
    const int64_t matrices = std::ssize(output_matrices_);
    Operands operands{.tile = product_tile(std::ssize(output_columns_)),
                      .left = inputs_[left_.input].data,
                      .output = context.tensors[primitive_.outputs[0].tensor]};
    operands.right = context.scratch.reserve(packed_offset(operands.tile, matrices, 0, 0));
    pack_right(context.pool, inputs_[right_.input].data, operands);

    const int64_t rows = patch_rows(operands.tile, context.pool.threads());
    const int64_t down = ceil_div(std::ssize(output_rows_), rows);
    const int64_t patches = matrices * patches_across() * down;
    const int64_t work = element_count(primitive_.space) / patches / kProductsPerPass;
    SharedTotal<RoundingReport> total;
    for_each_range(context.pool, patches, work, [&](int64_t first, int64_t count) {
      RoundingReport report;
      for (int64_t patch = first; patch < first + count; ++patch) {
        const int64_t row = patch % down * rows;
        report += compute({.matrix = patch / down / patches_across(),
                           .row = row,
                           .rows = std::min(rows, std::ssize(output_rows_) - row),
                           .column = patch / down % patches_across() * kPatchColumns},
                          operands);
      }
      total.add(report);
    });
    return faults_of_sum(primitive_, inputs_, {operands.output, output_strides_}, total.value());
  }

 private:
  /// Columns run along the output's last axis if they can, so that rows are stored in one piece.
  /// Otherwise they are not of a window, which packing would unfold.
  static size_t input_of_columns(const Primitive& primitive) {
    const std::vector<int>& kept = primitive.outputs[0].axes;
    const auto has_last = [&](int input) {
      return !kept.empty() && primitive.inputs[input].varies_along(kept.back());
    };
    if (has_last(0) != has_last(1)) return has_last(0) ? 0 : 1;
    return primitive.inputs[1].windows.empty() ? 1 : 0;
  }

  const PerAxis& strides_of(const Factor& factor) const { return views_[factor.input].strides(); }
  int64_t patches_across() const { return ceil_div(std::ssize(output_columns_), kPatchColumns); }

  /// Fewer than usual if that leaves too few patches to share evenly.
  int64_t patch_rows(ProductTile tile, int threads) const {
    const int64_t wanted = threads == 1 ? 1 : 4 * threads;
    const int64_t down = ceil_div(wanted, std::ssize(output_matrices_) * patches_across());
    return std::min(kPatchRows, round_up(ceil_div(std::ssize(output_rows_), down), tile.rows));
  }

  /// Where a term of the panel that starts at `column` is, in the packed right operand.
  int64_t packed_offset(ProductTile tile, int64_t matrix, int64_t column, int64_t term) const {
    const int64_t columns = round_up(std::ssize(output_columns_), tile.columns);
    return (matrix * columns + column) * std::ssize(right_.terms) + term * tile.columns;
  }

  void pack_right(ThreadPool& pool, const float* right, const Operands& operands) const {
    const ProductTile tile = operands.tile;
    const int64_t terms = std::ssize(right_.terms);
    const Box parts =
        Box::whole({std::ssize(right_.matrices), patches_across(), ceil_div(terms, kStretchTerms)});
    const int64_t work = 2 * packed_offset(tile, parts.extent[0], 0, 0) / parts.size();
    for_each_box(pool, parts, work, [&](const Box& box) {
      PerAxis part = box.origin;
      do {
        const int64_t column = part[1] * kPatchColumns, term = part[2] * kStretchTerms;
        pack_panels(
            {right + right_.matrices[part[0]], part_of(right_.lines, column, kPatchColumns),
             part_of(right_.terms, term, kStretchTerms)},
            tile.columns,
            {operands.right + packed_offset(tile, part[0], column, term), terms * tile.columns});
      } while (box.advance(part));
    });
  }

  RoundingReport compute(const Patch& patch, const Operands& operands) const {
    const ProductTile tile = operands.tile;
    const auto columns = part_of(output_columns_, patch.column, kPatchColumns);
    const int64_t across = ceil_div(std::ssize(columns), tile.columns);
    const int64_t size = round_up(patch.rows, tile.rows) * across * tile.columns;
    const int64_t height_stride = round_up(size, kMaxLanes);
    thread_local AlignedFloats memory;
    // The kernel points below an empty stack.
    float* const totals =
        memory.reserve((stretches_.greatest_height() + 1) * height_stride) + height_stride;

    for (const Stretch& stretch : stretches_.all()) {
      const MatrixPart left = left_part(patch, stretch, operands);
      const Panels<const float> right{
          operands.right + packed_offset(tile, patch.matrix, patch.column, stretch.first_term),
          std::ssize(right_.terms) * tile.columns};
      multiply_tiles(tile, across, left, right,
                     {stretch.steps, primitive_.sum_format, primitive_.rounds_joins, exact_},
                     {totals + stretch.height * height_stride, height_stride});
    }

    // Totals past the edges are 0 or NaN, and rounding counts neither.
    const RoundingReport report = round_in_place(format_, {totals, static_cast<size_t>(size)});
    store_tiles(tile, totals, part_of(output_rows_, patch.row, patch.rows), columns,
                operands.output + output_matrices_[patch.matrix]);
    return report;
  }

  /// What a patch needs of the left operand in a stretch. It lasts until the thread's next call.
  MatrixPart left_part(const Patch& patch, const Stretch& stretch, const Operands& operands) const {
    const MatrixPart part{operands.left + left_.matrices[patch.matrix],
                          part_of(left_.lines, patch.row, patch.rows),
                          part_of(left_.terms, stretch.first_term, stretch.terms)};
    if (!packs_left_) return part;

    thread_local AlignedFloats memory;
    thread_local Offsets lines, terms;
    const int width = operands.tile.rows;
    const Panels<float> panels{memory.reserve(kPatchRows * kStretchTerms), width * stretch.terms};
    pack_panels(part, width, panels);
    lines.resize(part.lines.size());
    terms.resize(part.terms.size());
    for (int i = 0; i < std::ssize(lines); ++i) lines[i] = i / width * panels.stride + i % width;
    for (int64_t i = 0; i < std::ssize(terms); ++i) terms[i] = i * width;
    return {panels.data, lines, terms};
  }

  const Primitive& primitive_;
  std::vector<InputView> views_;
  std::vector<Strided<const float>> inputs_;
  Factor left_;
  Factor right_;
  bool packs_left_ = false;
  bool exact_ = false;
  Stretches stretches_;
  Format format_;
  PerAxis output_strides_;
  Offsets output_matrices_;
  Offsets output_rows_;
  Offsets output_columns_;
};

}  // namespace

std::unique_ptr<Operation> plan_contraction(const Dataflow& dataflow, const Primitive& primitive) {
  const auto has_own_lines = [&](int input) {
    return std::ranges::any_of(primitive.outputs[0].axes, [&](int axis) {
      return primitive.space[axis] > 1 && !primitive.inputs[1 - input].varies_along(axis);
    });
  };
  if (!has_own_lines(0) || !has_own_lines(1)) return plan_reduction(dataflow, primitive);
  return std::make_unique<Contraction>(dataflow, primitive);
}

}  // namespace wafersim
