#pragma once

#include <cstdint>
#include <cstdlib>

#include "base/geometry.h"
#include "fabric/route.h"

namespace wafersim {

/// What is left of a route in dimension order: a leg along x, then a leg along y. The source works
/// it out, so a router reads its output off the lowest bits and needs no coordinates.
class Way {
 public:
  Way() = default;
  /// Each coordinate is less than 2^14 away.
  explicit Way(Point offset) : legs_(0) {
    prepend(offset.y, Port::south, Port::north);
    prepend(offset.x, Port::east, Port::west);
  }

  /// By which port to leave the present router.
  Port output() const { return legs_ == 0 ? Port::ramp : static_cast<Port>(legs_ % kOneLink); }

  void cross_link() {
    legs_ -= kOneLink;
    legs_ >>= kLegBits * (static_cast<uint16_t>(legs_) < kOneLink);
  }

 private:
  /// A leg is its links, above two bits for its port.
  static constexpr int kLegBits = 16;
  static constexpr uint32_t kOneLink = 4;

  void prepend(int links, Port forwards, Port backwards) {
    if (links == 0) return;
    const auto port = static_cast<uint32_t>(links > 0 ? forwards : backwards);
    legs_ = legs_ << kLegBits | std::abs(links) * kOneLink | port;
  }

  uint32_t legs_;
};

/// A packet's unit of flow control, which fits a register. A head is whatever follows a tail.
struct Flit {
  static constexpr int kPayloadBits = 31;
  static constexpr uint32_t payload_of(uint64_t value) { return value % (1u << kPayloadBits); }

  Way way;
  uint32_t is_tail : 1;
  uint32_t payload : kPayloadBits;
};

}  // namespace wafersim
