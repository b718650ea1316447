#pragma once

#include "fabric/clock.h"
#include "fabric/packet/flit.h"
#include "fabric/packet/traffic.h"
#include "pe/random.h"

namespace wafersim {

/// One node's queue of packets to send. It has no bound and takes no memory, because a packet is
/// drawn only when it comes to the front, with the cycle in which it was created. Each node has
/// random numbers of its own, so what it sends does not depend on the rest of the fabric.
class PacketSource {
 public:
  /// The traffic must outlive the source.
  PacketSource(const Traffic& traffic, Point node);

  /// When the front packet was, or will be, created; kNever at a rate of 0.
  Cycle created() const { return created_; }
  /// Its payload is the low bits of `created`.
  Flit front() const { return {way_, flits_left_ == 1, Flit::payload_of(created_)}; }
  void pop() {
    if (--flits_left_ == 0) draw_packet();
  }

 private:
  void draw_packet();
  Cycle draw_creation();
  Point draw_destination();
  /// Uniform in [0, 1).
  double draw();

  const Traffic& traffic_;
  Point node_;
  RandomStream random_;
  int64_t draws_ = 0;
  Cycle created_ = -1;
  Way way_;
  int flits_left_ = 0;
};

}  // namespace wafersim
