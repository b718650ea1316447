#include "sim/values/input_view.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "pe/vector/short_runs.h"
#include "pe/walk.h"

namespace wafersim {
namespace {

/// The line of elements that a window slides over. Its place (i, j) is at
/// `origin + i * stride + j * tap_stride`.
struct Line {
  int64_t origin = 0;
  int64_t stride = 1;
  int64_t tap_stride = 0;
  std::vector<int64_t> indices;  ///< In the tensor, or padding. Empty for the tensor's own axis.
};

Line own_line(const Window& window) { return {window.offset, window.stride, window.dilation}; }

/// The lowest and highest of `stride * i + dilation * j + offset`.
std::pair<int64_t, int64_t> reach_of(const Window& window, int64_t places, int64_t taps) {
  const int64_t sweep = window.dilation * (taps - 1);
  return {window.offset + std::min<int64_t>(sweep, 0),
          window.offset + std::max<int64_t>(sweep, 0) + window.stride * (places - 1)};
}

Line line_under(const Window& window, int64_t places, int64_t taps, int64_t extent) {
  const auto [lowest, highest] = reach_of(window, places, taps);
  Line line = own_line(window);
  if (window.divisor == 1 && lowest >= 0 && highest < extent) return line;

  if (highest - lowest < places * taps) {
    line.origin -= lowest;
    const Window whole{.offset = lowest, .divisor = window.divisor};
    for (int64_t i = 0; i <= highest - lowest; ++i) {
      line.indices.push_back(whole.index(i, 0, extent));
    }
    return line;
  }
  // The window skips so much that it is shorter to give each place its own elements.
  line = {.stride = taps, .tap_stride = 1};
  for (int64_t i = 0; i < places; ++i) {
    for (int64_t j = 0; j < taps; ++j) line.indices.push_back(window.index(i, j, extent));
  }
  return line;
}

}  // namespace

InputView::InputView(const Dataflow& dataflow, const Primitive& primitive, size_t input)
    : input_(input),
      tensor_(primitive.inputs[input].tensor),
      padding_(primitive.kind == Primitive::Kind::reduce ? identity_of(primitive.combine) : 0) {
  const Access& access = primitive.inputs[input];
  const Shape& shape = dataflow.tensors[tensor_].shape;

  std::vector<Line> lines(shape.size());
  Shape viewed = shape;
  for (const Window& window : access.windows) {
    const int64_t taps = window.tap == Window::kNoTap ? 1 : primitive.space[window.tap];
    Line& line = lines[window.axis];
    line = line_under(window, primitive.space[access.axes[window.axis]], taps, shape[window.axis]);
    if (!line.indices.empty()) viewed[window.axis] = std::ssize(line.indices);
  }

  size_ = element_count(viewed);
  const PerAxis own = row_major_strides(viewed);
  std::vector<std::vector<int64_t>> indices;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    origin_ += lines[axis].origin * own[axis];
    strides_[access.axes[axis]] += lines[axis].stride * own[axis];
    indices.push_back(std::move(lines[axis].indices));
  }
  for (const Window& window : access.windows) {
    if (window.tap == Window::kNoTap) continue;
    strides_[window.tap] += lines[window.axis].tap_stride * own[window.axis];
  }
  plan_copy(shape, std::move(indices));
}

void InputView::plan_copy(const Shape& shape, std::vector<std::vector<int64_t>> indices) {
  while (!indices.empty() && indices.back().empty()) indices.pop_back();
  if (indices.empty()) return;
  const PerAxis own = row_major_strides(shape);

  const int64_t length = own[indices.size() - 1];
  for (const int64_t index : indices.back()) {
    const Piece piece{index * length, row_length_, length};
    row_length_ += length;
    if (index == Window::kPadding) continue;
    if (!pieces_.empty() && pieces_.back().from + pieces_.back().length == piece.from &&
        pieces_.back().to + pieces_.back().length == piece.to) {
      pieces_.back().length += length;
    } else {
      pieces_.push_back(piece);
    }
  }
  indices.pop_back();

  row_sources_ = std::move(indices);
  rows_.rank = static_cast<int>(row_sources_.size());
  for (int axis = 0; axis < rows_.rank; ++axis) {
    std::vector<int64_t>& sources = row_sources_[axis];
    if (sources.empty()) {
      sources.resize(shape[axis]);
      std::iota(sources.begin(), sources.end(), 0);
    }
    for (int64_t& source : sources) {
      if (source != Window::kPadding) source *= own[axis];
    }
    rows_.extent[axis] = std::ssize(sources);
  }
}

const float* InputView::open(const StepContext& context) const {
  const float* const tensor = context.tensors[tensor_];
  if (row_length_ == 0) return tensor + origin_;

  if (context.padded_inputs.size() <= input_) context.padded_inputs.resize(input_ + 1);
  float* const copy = context.padded_inputs[input_].reserve(size_);
  for_each_box(context.pool, rows_, row_length_, [&](const Box& rows) {
    float* next = copy + rows_.place_of(rows.origin) * row_length_;
    PerAxis row = rows.origin;
    do {
      fill_run(padding_, row_length_, next);
      copy_row(tensor, row, next);
      next += row_length_;
    } while (rows.advance(row));
  });
  return copy + origin_;
}

void InputView::copy_row(const float* tensor, const PerAxis& row, float* copy) const {
  for (int axis = 0; axis < rows_.rank; ++axis) {
    const int64_t source = row_sources_[axis][row[axis]];
    if (source == Window::kPadding) return;
    tensor += source;
  }
  for (const Piece& piece : pieces_) copy_run(tensor + piece.from, piece.length, copy + piece.to);
}

std::vector<InputView> views_of_inputs(const Dataflow& dataflow, const Primitive& primitive) {
  std::vector<InputView> views;
  for (size_t input = 0; input < primitive.inputs.size(); ++input) {
    views.emplace_back(dataflow, primitive, input);
  }
  return views;
}

void open_all(const std::vector<InputView>& views, const StepContext& context,
              std::vector<Strided<const float>>& inputs) {
  inputs.clear();
  for (const InputView& view : views) inputs.push_back({view.open(context), view.strides()});
}

}  // namespace wafersim
