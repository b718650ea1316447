#pragma once

#include <vector>

#include "sim/values/operation.h"

namespace wafersim {

/// An input of a primitive, as evenly strided elements over its space. A window is just strides,
/// unless it meets padding. Then the view is of a copy of the tensor that has the padding in it.
class InputView {
 public:
  InputView(const Dataflow& dataflow, const Primitive& primitive, size_t input);

  /// 0 along the axes on which the element does not depend. Some may be negative.
  const PerAxis& strides() const { return strides_; }
  /// How many floats may be read from the element at index 0 on.
  int64_t room() const { return size_ - origin_; }

  /// Makes the copy, if one is needed, and gives the element at index 0.
  const float* open(const StepContext& context) const;

 private:
  /// Elements that are side by side both in the tensor and in a row of the copy.
  struct Piece {
    int64_t from = 0;
    int64_t to = 0;
    int64_t length = 0;
  };

  void plan_copy(const Shape& shape, std::vector<std::vector<int64_t>> indices);
  void copy_row(const float* tensor, const PerAxis& row, float* copy) const;

  size_t input_;
  TensorId tensor_;
  float padding_;
  PerAxis strides_{};
  int64_t origin_ = 0;
  int64_t size_ = 0;

  /// A row of the copy starts at the last axis that has a window. No copy has a length of 0.
  int64_t row_length_ = 0;
  Box rows_;
  std::vector<std::vector<int64_t>> row_sources_;  ///< Offsets or padding, by axis and index.
  std::vector<Piece> pieces_;
};

std::vector<InputView> views_of_inputs(const Dataflow& dataflow, const Primitive& primitive);
void open_all(const std::vector<InputView>& views, const StepContext& context,
              std::vector<Strided<const float>>& inputs);

}  // namespace wafersim
