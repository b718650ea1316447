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
  Source(Mesh& on, Point tile, int route, Wavelet wavelets)
      : mesh(on), queue(on.output_queue(tile, route)), count(wavelets) {
    mesh.attach(tile, *this);
  }

  Cycle tick(Cycle now) override {
    while (sent < count && mesh.can_send(queue, now)) mesh.send(queue, sent++, now);
    return kNever;
  }

  Mesh& mesh;
  Mesh::QueueId queue;
  Wavelet count;
  Wavelet sent = 0;
};

/// Takes wavelets from a cycle on, and notes when each came.
struct Drain final : Clocked {
  Drain(Mesh& on, Point tile, int route, Cycle from = 0)
      : mesh(on), queue(on.input_queue(tile, route)), start(from) {
    mesh.attach(tile, *this);
  }

  Cycle tick(Cycle now) override {
    if (now < start) return start;
    while (mesh.can_receive(queue, now)) {
      in_order = mesh.receive(queue, now) == received && in_order;
      first = received++ == 0 ? now : first;
      last = now;
    }
    return kNever;
  }

  Mesh& mesh;
  Mesh::QueueId queue;
  Cycle start;
  Wavelet received = 0;
  bool in_order = true;
  Cycle first = kNever;
  Cycle last = kNever;
};

}  // namespace wafersim::testing
