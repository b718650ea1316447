#pragma once

#include <cstdint>
#include <span>

namespace wafersim {

/// The payload of a wavelet. Its colour is that of the queue it is in.
using Wavelet = uint32_t;

/// A ring of wavelets in memory that it does not own. Its sender's credits keep it from
/// overflowing.
class WaveletQueue {
 public:
  WaveletQueue() = default;
  explicit WaveletQueue(std::span<Wavelet> ring)
      : ring_(ring.data()), capacity_(static_cast<int>(ring.size())) {}

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Wavelet front() const { return ring_[head_]; }
  void push(Wavelet wavelet) { ring_[wrap(head_ + size_++)] = wavelet; }
  void pop() {
    head_ = wrap(head_ + 1);
    --size_;
  }

 private:
  int wrap(int place) const { return place < capacity_ ? place : place - capacity_; }

  Wavelet* ring_ = nullptr;
  int capacity_ = 0;
  int head_ = 0;
  int size_ = 0;
};

}  // namespace wafersim
