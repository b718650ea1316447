#pragma once

#include <cstdint>
#include <vector>

#include "pe/code.h"

namespace wafersim {

/// Where a tile finds the elements of a memory operand in one turn: the hardware's DSD.
class Descriptor {
 public:
  /// `work` is the padded block of `space` that the instruction walks. The buffer and the operand
  /// must outlive it.
  Descriptor(const Buffer& buffer, const Operand& operand, const Shape& space, const Box& work,
             const Place& place);

  const Buffer& buffer() const { return *buffer_; }
  /// Whether the element changes along an axis of the space.
  bool varies_along(int axis) const { return (varying_axes_ >> axis & 1) != 0; }

  /// The part of a box of the space for which the tile has the buffer's elements.
  Box mask(Box box) const;
  /// Whether the tensor's own mask keeps an element, of an operand without windows.
  bool keeps(const PerAxis& index) const;
  /// Counts elements from the start of the buffer; Window::kPadding where a window meets none.
  int64_t offset(const PerAxis& index) const;

 private:
  bool reads_straight_through() const { return operand_->axes.size() != buffer_->shape.size(); }
  const Window* window_on(int axis) const;

  const Buffer* buffer_;
  const Operand* operand_;
  Box room_;   ///< What a slot has a place for: of the tensor, or straight through, of the space.
  Box valid_;  ///< Of the tensor.
  int64_t slot_start_;
  unsigned varying_axes_ = 0;
  bool is_absent_ = false;
};

/// What a tile's instructions read and write.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual float load(const Buffer& buffer, int64_t offset) const = 0;
  /// Rounds the value to the buffer's format.
  virtual void store(const Buffer& buffer, int64_t offset, float value) = 0;
};

/// A PE's own bytes.
class Sram final : public Memory {
 public:
  /// Holds the addresses from `first` up to `end`: what lies below is code, which has no bytes
  /// here.
  Sram(int64_t first, int64_t end);

  float load(const Buffer& buffer, int64_t offset) const override;
  void store(const Buffer& buffer, int64_t offset, float value) override;

 private:
  int64_t place_of(const Buffer& buffer, int64_t offset) const;

  int64_t first_;
  std::vector<uint8_t> bytes_;
};

/// The host's tensors, by id, as its ports reach them.
class HostMemory final : public Memory {
 public:
  explicit HostMemory(std::vector<std::vector<float>>& tensors) : tensors_(&tensors) {}

  float load(const Buffer& buffer, int64_t offset) const override;
  void store(const Buffer& buffer, int64_t offset, float value) override;

 private:
  std::vector<std::vector<float>>* tensors_;
};

}  // namespace wafersim
