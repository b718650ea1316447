#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "fabric/core.h"
#include "fabric/snapshot.h"
#include "sim/waves/vcd_writer.h"

// The signals of one tile, which each of these declares in the writer's present scope.

namespace wafersim {

std::string scope_of(Point tile);

class RouterSignals {
 public:
  struct Style {
    std::string_view channel;  ///< What the router calls one.
    bool has_data = false;
    bool has_wide_links = false;  ///< They may carry several flits in a cycle.
  };

  RouterSignals(VcdWriter& vcd, const Style& style);
  void show(VcdWriter& vcd, Cycle cycle, const Snapshot::Tile& router) const;

 private:
  struct Link {
    VcdWriter::Signal valid;
    VcdWriter::Signal channel;
    std::optional<VcdWriter::Signal> data;
    std::optional<VcdWriter::Signal> flits;
  };

  std::array<Link, kSides> links_{};
  std::array<VcdWriter::Signal, kSides> queues_{};
};

class PeSignals {
 public:
  explicit PeSignals(VcdWriter& vcd);
  void show(VcdWriter& vcd, Cycle cycle, const CoreState& core) const;

 private:
  std::array<VcdWriter::Signal, CoreState::kBusyPhases> phases_{};
  VcdWriter::Signal opcode_;
  VcdWriter::Signal turn_;
  VcdWriter::Signal threads_;
};

}  // namespace wafersim
