#include "sim/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "sim/memory_use.h"
#include "sim/tally.h"

namespace wafersim {
namespace {

template <typename Items, typename Visit>
void for_each_pair(const Items& items, Visit visit) {
  for (size_t a = 0; a < items.size(); ++a) {
    for (size_t b = a + 1; b < items.size(); ++b) visit(a, b);
  }
}

int64_t count_on(const std::map<int, int64_t>& wavelets, int route) {
  const auto found = wavelets.find(route);
  return found == wavelets.end() ? 0 : found->second;
}

bool share_a_colour(const Route& a, const Route& b) {
  const auto colours_of = [](const Route& route) {
    return std::span(route.colours).first(route.is_chain ? 2 : 1);
  };
  const auto ours = colours_of(a);
  return std::ranges::find_first_of(ours, colours_of(b)) != ours.end();
}

class Checker {
 public:
  Checker(const Program& program, const Chip& chip)
      : program_(program), chip_(chip), tallies_(tally_classes(program, chip)) {}

  std::vector<std::string> run() && {
    check_placement();
    check_buffers();
    check_colours();
    for (size_t i = 0; i < tallies_.size(); ++i) {
      if (!program_.is_host_port(program_.classes[i])) check_pe(program_.classes[i]);
      check_streams(program_.classes[i].area, tallies_[i]);
    }
    return std::move(faults_);
  }

 private:
  template <typename... Arguments>
  void require(bool holds, fmt::format_string<Arguments...> fault, Arguments&&... arguments) {
    if (!holds) faults_.push_back(fmt::format(fault, std::forward<Arguments>(arguments)...));
  }

  Rect grid_and_ports() const { return {0, 0, program_.grid.width, program_.grid.height + 1}; }
  const std::string& name_of(const Buffer& buffer) const {
    return program_.dataflow.tensors[buffer.tensor].name;
  }

  void check_placement() {
    const std::vector<TileClass>& classes = program_.classes;
    require(
        program_.grid.width <= chip_.fabric.width && program_.grid.height <= chip_.fabric.height,
        "the grid is larger than the wafer");
    for (size_t i = 0; i < classes.size(); ++i) {
      require(grid_and_ports().contains(classes[i].area), "class {} lies outside the grid", i);
    }
    for_each_pair(classes, [&](size_t a, size_t b) {
      require(!classes[a].area.overlaps(classes[b].area), "classes {} and {} overlap", a, b);
    });
  }

  void check_buffers() {
    const std::vector<Buffer>& buffers = program_.code.buffers;
    for_each_pair(buffers, [&](size_t a, size_t b) {
      require(buffers[a].off_wafer || buffers[b].off_wafer || !buffers[a].collides_with(buffers[b]),
              "the buffers of {} and {} overlap", name_of(buffers[a]), name_of(buffers[b]));
    });
  }

  void check_pe(const TileClass& tiles) {
    const auto [x, y] = tiles.area.first();
    const int64_t bytes = highest_address(program_, tiles);
    require(bytes <= chip_.pe.sram_bytes, "PE ({}, {}) needs {} bytes of SRAM and has {}", x, y,
            bytes, chip_.pe.sram_bytes);
    for (const Loop& loop : tiles.loops) {
      for (const int id : loop.body) {
        const Instruction& instruction = program_.code.instructions[id];
        for (const Operand& input : instruction.inputs) check_operand(input, tiles, loop.phase);
        for (const Operand& output : instruction.outputs) check_operand(output, tiles, loop.phase);
      }
    }
  }

  void check_operand(const Operand& operand, const TileClass& tiles, int phase) {
    if (operand.is_stream()) return;
    const Buffer& buffer = program_.code.buffers[operand.id];
    if (!buffer.layout.area.overlaps(tiles.area)) return;
    require(!buffer.off_wafer && buffer.first_phase <= phase && phase <= buffer.last_phase,
            "{} is used in phase {}, when it is not in SRAM", name_of(buffer), phase);
    require(buffer.address >= tiles.code_bytes, "{} overlaps the code", name_of(buffer));
  }

  void check_colours() {
    const std::vector<Route>& routes = program_.routes;
    std::vector<std::vector<Rect>> footprints;
    for (size_t i = 0; i < routes.size(); ++i) {
      const Route& route = routes[i];
      require(std::ranges::max(route.colours) < chip_.fabric.colours,
              "route {} has a colour that the fabric lacks", i);
      require(!route.is_chain || route.colours[0] != route.colours[1],
              "the colours of route {} clash with each other", i);
      for (const Rect& part : footprints.emplace_back(route.footprint())) {
        require(grid_and_ports().contains(part), "route {} leaves the grid", i);
      }
    }
    for_each_pair(routes, [&](size_t a, size_t b) {
      require(
          !share_a_colour(routes[a], routes[b]) || !footprints_meet(footprints[a], footprints[b]),
          "the colours of routes {} and {} clash", a, b);
    });
  }

  /// The tiles of a class are alike, so its first and last speak for all.
  void check_streams(const Rect& area, const Tally& tally) {
    for (const Point tile : {area.first(), area.last()}) {
      for (const auto& [route, wavelets] : tally.received) {
        const std::optional<Point> source = program_.routes[route].source_of(tile);
        require(source && count_on(tally_at(*source).sent, route) == wavelets,
                "route {} does not bring ({}, {}) the {} wavelets that it reads", route, tile.x,
                tile.y, wavelets);
      }
      for (const auto& [route, wavelets] : tally.sent) check_readers(tile, route, wavelets);
    }
  }

  void check_readers(Point source, int route, int64_t wavelets) {
    const Rect readers = program_.routes[route].readers.shifted(source);
    int64_t reading = 0;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const int64_t tiles = program_.classes[i].area.intersection(readers).area();
      if (tiles > 0 && count_on(tallies_[i].received, route) == wavelets) reading += tiles;
    }
    require(program_.routes[route].sources.contains(source) && reading == readers.area(),
            "route {} does not take the {} wavelets of ({}, {}) to tiles that read them", route,
            wavelets, source.x, source.y);
  }

  const Tally& tally_at(Point tile) const {
    const TileClass* tiles = program_.class_of(tile);
    return tiles == nullptr ? idle_ : tallies_[tiles - program_.classes.data()];
  }

  const Program& program_;
  const Chip& chip_;
  std::vector<Tally> tallies_;
  Tally idle_;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> check_program(const Program& program, const Chip& chip) {
  return Checker(program, chip).run();
}

void ensure_runnable(const Program& program, const Chip& chip) {
  const std::vector<std::string> faults = check_program(program, chip);
  if (!faults.empty()) throw InternalError("the mapper made a faulty program: " + faults.front());
}

}  // namespace wafersim
