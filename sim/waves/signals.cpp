#include "sim/waves/signals.h"

#include <fmt/core.h>

namespace wafersim {
namespace {

constexpr int64_t kNoValue = VcdWriter::kUnknown;

// By side.
constexpr std::array kLinkNames{"east", "west", "south", "north", "to_core", "from_core"};
constexpr std::array kQueueNames{"from_east",  "from_west", "from_south",
                                 "from_north", "from_core", "in_core"};

constexpr std::array kPhaseNames{"setup", "arithmetic", "receiving", "sending"};
static_assert(kPhaseNames.size() == CoreState::kBusyPhases);

}  // namespace

std::string scope_of(Point tile) { return fmt::format("x{}_y{}", tile.x, tile.y); }

RouterSignals::RouterSignals(VcdWriter& vcd, const Style& style) {
  for (int side = 0; side < kSides; ++side) {
    vcd.enter_scope(kLinkNames[side]);
    Link& link = links_[side];
    link.valid = vcd.declare("valid", 1, 0);
    link.channel = vcd.declare(style.channel, 5, kNoValue);
    if (style.has_data) link.data = vcd.declare("data", 32, kNoValue);
    if (style.has_wide_links) link.flits = vcd.declare("wavelets", 16, 0);
    vcd.leave_scope();
  }
  vcd.enter_scope("queued");
  for (int side = 0; side < kSides; ++side) queues_[side] = vcd.declare(kQueueNames[side], 32, 0);
  vcd.leave_scope();
}

void RouterSignals::show(VcdWriter& vcd, Cycle cycle, const Snapshot::Tile& router) const {
  for (int side = 0; side < kSides; ++side) {
    vcd.set(queues_[side], cycle, router.queued[side]);
    const Link& link = links_[side];
    const auto& [flits, channel, data] = router.sent[side];
    vcd.set(link.valid, cycle, flits > 0 ? 1 : 0);
    if (link.flits) vcd.set(*link.flits, cycle, flits);
    // Like wires, these keep their last values while the link is idle.
    if (flits == 0) continue;
    vcd.set(link.channel, cycle, channel);
    if (link.data) vcd.set(*link.data, cycle, data);
  }
}

PeSignals::PeSignals(VcdWriter& vcd) {
  vcd.enter_scope("pe");
  for (size_t i = 0; i < phases_.size(); ++i) phases_[i] = vcd.declare(kPhaseNames[i], 1, 0);
  opcode_ = vcd.declare("opcode", 3, kNoValue);
  turn_ = vcd.declare("turn", 64, kNoValue);
  threads_ = vcd.declare("threads", 8, 0);
  vcd.leave_scope();
}

void PeSignals::show(VcdWriter& vcd, Cycle cycle, const CoreState& core) const {
  for (size_t i = 0; i < phases_.size(); ++i) {
    vcd.set(phases_[i], cycle, i == static_cast<size_t>(core.phase) ? 1 : 0);
  }
  vcd.set(opcode_, cycle, core.opcode ? static_cast<int64_t>(*core.opcode) : kNoValue);
  vcd.set(turn_, cycle, core.opcode ? core.turn : kNoValue);
  vcd.set(threads_, cycle, core.background_threads);
}

}  // namespace wafersim
