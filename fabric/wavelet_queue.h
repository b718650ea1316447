#pragma once

#include <cstdint>
#include <vector>

#include "fabric/bandwidth.h"

namespace wafersim {

/// The payload of a wavelet. Its colour is that of the queue it is in.
using Wavelet = uint32_t;

/// The wavelets of one colour on their way into a router or a core. What one end does in a cycle,
/// the other sees in a later one, so the order in which the ends run changes nothing.
class WaveletQueue {
 public:
  WaveletQueue(QueueSpec spec, int writing_agent, int reading_agent)
      : writer(writing_agent), reader(reading_agent), spec_(spec) {}

  bool is_full() const { return size_ == spec_.capacity; }
  bool has_room(Cycle now) const {
    return size_ + (last_pop_ == now ? pops_then_ : 0) < spec_.capacity;
  }
  bool has_ready(Cycle now) const { return size_ > 0 && ring_[head_].ready <= now; }
  Wavelet front() const { return ring_[head_].wavelet; }

  /// Returns the cycle in which the wavelet can be read.
  Cycle push(Wavelet wavelet, Cycle now) {
    if (ring_.empty()) ring_.resize(spec_.capacity);
    ring_[wrap(head_ + size_++)] = {now + spec_.latency, wavelet};
    return now + spec_.latency;
  }

  void pop(Cycle now) {
    pops_then_ = last_pop_ == now ? pops_then_ + 1 : 1;
    last_pop_ = now;
    head_ = wrap(head_ + 1);
    --size_;
  }

  int writer;
  int reader;
  bool writer_waits = false;

 private:
  struct Entry {
    Cycle ready;
    Wavelet wavelet;
  };

  int wrap(int place) const { return place < spec_.capacity ? place : place - spec_.capacity; }

  QueueSpec spec_;
  int head_ = 0;
  int size_ = 0;
  int pops_then_ = 0;
  Cycle last_pop_ = -1;
  std::vector<Entry> ring_;
};

}  // namespace wafersim
