#pragma once

#include "base/chip_file.h"
#include "fabric/mesh.h"

// Cores that do nothing but send or receive, for looking at the mesh alone.

namespace wafersim::testing {

inline Chip cs2_with(std::string_view changes = "{}") {
  return load_chip(Setting::parse("cs2", "test"), Setting::parse(changes, "test"));
}

/// Sends 0, 1, 2 and so on as fast as the mesh lets it.
struct Source final : Clocked {
  Source(Mesh& mesh, Point tile, int route, Wavelet wavelets)
      : queue(mesh.output_queue(tile, route)), count(wavelets) {
    mesh.attach(tile, *this);
  }

  Cycle tick(Cycle /*now*/) override {
    while (sent < count && queue.can_send()) queue.send(sent++);
    return kNever;
  }

  OutputQueue queue;
  Wavelet count;
  Wavelet sent = 0;
};

/// Takes wavelets from a cycle on, and notes when each came.
struct Drain final : Clocked {
  Drain(Mesh& mesh, Point tile, int route, Cycle from = 0)
      : queue(mesh.input_queue(tile, route)), start(from) {
    mesh.attach(tile, *this);
  }

  Cycle tick(Cycle now) override {
    if (now < start) return start;
    while (queue.can_receive()) {
      in_order = queue.receive() == received && in_order;
      first = received++ == 0 ? now : first;
      last = now;
    }
    return kNever;
  }

  InputQueue queue;
  Cycle start;
  Wavelet received = 0;
  bool in_order = true;
  Cycle first = kNever;
  Cycle last = kNever;
};

}  // namespace wafersim::testing
