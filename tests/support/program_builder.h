#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/program.h"
#include "tests/support/probes.h"

namespace wafersim::testing {

/// Writes small programs without the mapper.
struct ProgramBuilder {
  /// With no zones given, the grid is one.
  explicit ProgramBuilder(Size grid, const std::vector<Rect>& zones = {})
      : program{.dataflow = {.layers = {"first", "second"}}, .grid = grid} {
    for (const Rect& area : zones) program.zones.push_back({area});
    if (zones.empty()) program.zones.push_back({Rect::of(grid)});
  }

  template <typename T>
  static int append(std::vector<T>& list, T item) {
    list.push_back(std::move(item));
    return static_cast<int>(list.size()) - 1;
  }

  TensorId tensor(Tensor made) {
    made.name = "t" + std::to_string(program.dataflow.tensors.size());
    return append(program.dataflow.tensors, std::move(made));
  }

  /// A buffer that lives all through the step.
  int sram(TensorId id, const Layout& layout, std::optional<Format> format = {}) {
    Buffer buffer = buffer_for(id, format);
    buffer.layout = layout;
    buffer.slot_bytes = round_up(element_count(layout.block_shape(buffer.shape)) * 4, 8) + 2;
    buffer.address = std::exchange(free_address, free_address + buffer.slot_bytes);
    buffer.last_routine = 1000;
    buffer.is_resident = program.dataflow.tensors[id].lifetime == Lifetime::variable;
    return append(program.code.buffers, buffer);
  }

  int host(TensorId id, std::optional<Format> format = {}) {
    Buffer buffer = buffer_for(id, format);
    buffer.off_wafer = true;
    return append(program.code.buffers, buffer);
  }

  Buffer buffer_for(TensorId id, std::optional<Format> format) const {
    const Tensor& held = program.dataflow.tensors[id];
    return {id, held.shape, format.value_or(held.format), held.kind};
  }

  Operand memory(int id, std::vector<int> axes, std::vector<Window> windows = {}) const {
    return {Operand::Kind::memory, id, program.code.buffers[id].format, std::move(axes),
            std::move(windows)};
  }
  Operand memory(int id) const { return memory(id, all_axes(program.code.buffers[id].shape)); }

  void sweep(bool over_samples, std::vector<int> store = {}) {
    program.sweeps.push_back(
        {std::move(store), over_samples, static_cast<int>(program.routines.size())});
  }

  Routine& routine(Routine made = {}) {
    if (program.sweeps.empty()) sweep(/*over_samples=*/true);
    if (made.zones.empty()) made.zones = {0};
    ++program.sweeps.back().routines;
    return program.routines.emplace_back(std::move(made));
  }

  /// Adds a loop to the last routine's class on that area.
  void emit(const Rect& area, Instruction instruction, int64_t turns = 1) {
    std::vector<TileClass>& classes = program.routines.back().classes;
    auto tiles = std::ranges::find(classes, area, &TileClass::area);
    if (tiles == classes.end()) tiles = classes.insert(tiles, {area});
    tiles->loops.push_back({turns, {append(program.code.instructions, std::move(instruction))}});
  }

  Rect port_under(Point tile) const { return Rect::at({tile.x, program.grid.height}); }

  /// A route of the last routine between a tile of the last row and its port.
  int port_route(Point tile, bool upwards) {
    std::vector<Route>& routes = program.routines.back().routes;
    const Point step{0, upwards ? -1 : 1};
    return append(routes, {.sources = upwards ? port_under(tile) : Rect::at(tile),
                           .path = {step},
                           .readers = Rect::at(step),
                           .colours = {static_cast<int>(routes.size())}});
  }

  /// Copies a tile's block between two buffers, of which one is the host's.
  void transfer(int from, int to, Point tile, bool gathers_shares = false) {
    const bool upwards = program.code.buffers[from].off_wafer;
    const Buffer own = program.code.buffers[upwards ? to : from];
    const Operand stream{Operand::Kind::packed, port_route(tile, upwards), own.format,
                         all_axes(own.shape)};
    emit(upwards ? port_under(tile) : Rect::at(tile),
         {.space = own.shape, .work = own.layout, .inputs = {memory(from)}, .outputs = {stream}});
    emit(upwards ? Rect::at(tile) : port_under(tile), {.space = own.shape,
                                                       .work = own.layout,
                                                       .inputs = {stream},
                                                       .outputs = {memory(to)},
                                                       .gathers_shares = gathers_shares});
  }

  Program program;
  int64_t free_address = 0;
};

}  // namespace wafersim::testing
