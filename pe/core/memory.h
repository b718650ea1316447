#pragma once

#include <cstdint>
#include <vector>

#include "pe/code.h"

namespace wafersim {

/// Where a tile finds the elements of a memory operand in one turn: the hardware's DSD.
class Descriptor {
 public:
  /// `axes` are as in Operand; `work` is the block that the instruction walks.
  Descriptor(const Buffer& buffer, const std::vector<int>& axes, const Box& work, Point tile,
             int64_t turn);

  const Buffer& buffer() const { return *buffer_; }
  /// The part of the work's block that the tile holds; one index along axes that the buffer lacks.
  const Box& held() const { return held_; }
  bool has_axis(int axis) const { return strides_[axis] != 0; }
  /// Counts elements from the start of the buffer.
  int64_t offset(const PerAxis& index) const;

 private:
  const Buffer* buffer_;
  Box held_;
  PerAxis strides_{};
  int64_t base_ = 0;
};

/// What a tile's instructions read and write.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual float load(const Descriptor& where, const PerAxis& index) const = 0;
  /// Rounds the value to the buffer's format.
  virtual void store(const Descriptor& where, const PerAxis& index, float value) = 0;
};

/// A PE's own bytes.
class Sram final : public Memory {
 public:
  /// Holds the addresses from `first` up to `end`: what lies below is code, which has no bytes
  /// here.
  Sram(int64_t first, int64_t end);

  float load(const Descriptor& where, const PerAxis& index) const override;
  void store(const Descriptor& where, const PerAxis& index, float value) override;

 private:
  int64_t place_of(const Descriptor& where, const PerAxis& index) const;

  int64_t first_;
  std::vector<uint8_t> bytes_;
};

/// The host's tensors, by id, as its ports reach them.
class HostMemory final : public Memory {
 public:
  explicit HostMemory(std::vector<std::vector<float>>& tensors) : tensors_(&tensors) {}

  float load(const Descriptor& where, const PerAxis& index) const override;
  void store(const Descriptor& where, const PerAxis& index, float value) override;

 private:
  std::vector<std::vector<float>>* tensors_;
};

}  // namespace wafersim
