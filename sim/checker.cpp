#include "sim/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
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

class Faults {
 public:
  template <typename... Arguments>
  void require(bool holds, fmt::format_string<Arguments...> fault, Arguments&&... arguments) {
    if (holds) return;
    const std::string where = routine ? fmt::format(", in routine {}", *routine) : "";
    found.push_back(fmt::format(fault, std::forward<Arguments>(arguments)...) + where);
  }

  std::optional<int> routine;
  std::vector<std::string> found;
};

const std::string& name_in(const Program& program, const Buffer& buffer) {
  return program.dataflow.tensors[buffer.tensor].name;
}

void check_order(const Program& program, Faults& faults) {
  int next = 0;
  for (const Sweep& sweep : program.sweeps) {
    faults.require(sweep.routines == 0 || sweep.first_routine == next,
                   "a sweep does not start at routine {}", next);
    next += sweep.routines;
  }
  faults.require(next == std::ssize(program.routines), "the sweeps do not cover the routines");
}

void check_zones(const Program& program, const Chip& chip, Faults& faults) {
  const Size grid = program.grid;
  const int64_t room = int64_t{chip.fabric.width / std::max(grid.width, 1)} *
                       (chip.fabric.height / std::max(grid.height, 1));
  if (program.has_hbm()) {
    faults.require(grid.area() <= Size{chip.fabric.width, chip.fabric.height}.area(),
                   "the grid has more cores than the chip");
    const int64_t hbm = total_of(bytes_at_fullest(program.hbm, program.dataflow.tensors));
    faults.require(hbm <= chip.hbm.bytes, "{} bytes are more than HBM has", hbm);
  } else {
    faults.require(program.sharing.panels <= room, "the grid is larger than the wafer");
  }
  const std::vector<int64_t> bytes = highest_addresses(program);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const Rect& area = program.zones[i].area;
    faults.require(Rect::of(grid).contains(area), "zone {} lies outside the grid", i);
    faults.require(bytes[i] <= chip.pe.sram_bytes, "PE ({}, {}) needs {} bytes of SRAM and has {}",
                   area.x, area.y, bytes[i], chip.pe.sram_bytes);
  }
  for_each_pair(program.zones, [&](size_t a, size_t b) {
    faults.require(!program.zones[a].area.overlaps(program.zones[b].area),
                   "zones {} and {} overlap", a, b);
  });
}

/// Buffers that are live together. Those of one area do not overlap, so they are ordered by address
/// and only the nearest can be in a newcomer's way.
class LiveBuffers {
 public:
  /// Buffers must come in the order of their first routines. Returns one that collides, or null.
  const Buffer* add(const Buffer& buffer) {
    for (; !by_end_.empty() && by_end_.begin()->first < buffer.first_routine;
         by_end_.erase(by_end_.begin())) {
      const Buffer& ended = *by_end_.begin()->second;
      const auto area = by_area_.find(ended.layout.area);
      area->second.erase(ended.address);
      if (area->second.empty()) by_area_.erase(area);
    }
    for (const auto& [area, by_address] : by_area_) {
      if (!area.overlaps(buffer.layout.area)) continue;
      auto below = by_address.lower_bound(buffer.address + buffer.bytes());
      if (below == by_address.begin()) continue;
      if ((--below)->second->collides_with(buffer)) return below->second;
    }
    by_area_[buffer.layout.area].emplace(buffer.address, &buffer);
    by_end_.emplace(buffer.last_routine, &buffer);
    return nullptr;
  }

 private:
  std::map<Rect, std::map<int64_t, const Buffer*>> by_area_;
  std::multimap<int, const Buffer*> by_end_;
};

void check_buffers(const Program& program, Faults& faults) {
  auto buffers = buffers_by_zone(program);
  for (size_t zone = 0; zone < buffers.size(); ++zone) {
    std::ranges::stable_sort(buffers[zone], {}, &Buffer::first_routine);
    LiveBuffers live;
    for (const Buffer* buffer : buffers[zone]) {
      if (buffer->bytes() == 0 || buffer->last_routine < buffer->first_routine) continue;
      const std::string& name = name_in(program, *buffer);
      faults.require(buffer->address >= program.zones[zone].code_bytes, "{} overlaps the code",
                     name);
      const int64_t elements = element_count(buffer->layout.block_shape(buffer->shape));
      faults.require(elements * buffer->format.bytes() <= buffer->slot_bytes,
                     "a block of {} is larger than its slot", name);
      if (const Buffer* other = live.add(*buffer)) {
        faults.require(false, "the buffers of {} and {} overlap", name_in(program, *other), name);
      }
    }
  }
}

class RoutineChecker {
 public:
  RoutineChecker(const Program& program, int id, const Chip& chip, Faults& faults)
      : program_(program),
        id_(id),
        routine_(program.routines[id]),
        chip_(chip),
        faults_(faults),
        to_last_cell_(routine_.shift_to({routine_.repeats.width - 1, routine_.repeats.height - 1})),
        tallies_(tally_classes(program, routine_, chip)) {}

  void run() {
    check_cells();
    check_colours();
    for (size_t i = 0; i < tallies_.size(); ++i) {
      check_placement(i);
      check_operands(routine_.classes[i]);
      check_streams(routine_.classes[i].area, tallies_[i]);
    }
  }

 private:
  Rect grid_and_ports() const { return {0, 0, program_.grid.width, program_.grid.height + 1}; }
  Rect in_all_cells(const Rect& area) const { return area.hull(area.shifted(to_last_cell_)); }

  void check_cells() {
    const std::vector<TileClass>& classes = routine_.classes;
    const Rect cell = routine_.bounds();
    faults_.require((routine_.repeats.width == 1 || cell.width <= routine_.pitch.x) &&
                        (routine_.repeats.height == 1 || cell.height <= routine_.pitch.y),
                    "the cells overlap");
    faults_.require(routine_.zones.size() == 1 || routine_.zones.size() == 2, "there are {} zones",
                    routine_.zones.size());
    for_each_pair(classes, [&](size_t a, size_t b) {
      faults_.require(!classes[a].area.overlaps(classes[b].area), "classes {} and {} overlap", a,
                      b);
    });
  }

  void check_placement(size_t i) {
    const TileClass& tiles = routine_.classes[i];
    const Rect all = in_all_cells(tiles.area);
    faults_.require(grid_and_ports().contains(all), "class {} lies outside the grid", i);
    if (program_.is_host_port(tiles)) return;
    int64_t inside = 0;
    for (const int zone : routine_.zones)
      inside += program_.zones[zone].area.intersection(all).area();
    faults_.require(inside == all.area(), "class {} lies outside its zones", i);
  }

  bool is_alive(const Buffer& buffer) const {
    return buffer.first_routine <= id_ && id_ <= buffer.last_routine;
  }

  /// A map may turn one buffer into another at the same address. The larger then stands for both.
  bool is_overwritten(const Buffer& buffer, const TileClass& tiles) const {
    const Instruction& map = program_.code.instructions[tiles.loops[0].body[0]];
    const bool is_next = id_ == buffer.first_routine - 1;
    if (map.opcode != Opcode::map || (!is_next && id_ != buffer.last_routine + 1)) return false;
    const auto own = static_cast<int>(&buffer - program_.code.buffers.data());
    return std::ranges::any_of(is_next ? map.inputs : map.outputs, [&](const Operand& operand) {
      const Buffer& other = program_.code.buffers[operand.id];
      return is_alive(other) && other.address == buffer.address &&
             other.bytes() >= buffer.bytes() && reads_in_step(map, is_next ? operand.id : own);
    });
  }

  void check_operands(const TileClass& tiles) {
    const bool is_port = program_.is_host_port(tiles);
    program_.for_each_buffer(tiles, [&](const Buffer& buffer, bool /*is_written*/) {
      const std::string& name = name_in(program_, buffer);
      if (is_port) {
        faults_.require(buffer.off_wafer, "a port uses {}, which the host lacks", name);
      } else if (buffer.off_wafer || buffer.layout.area.overlaps(in_all_cells(tiles.area))) {
        faults_.require(!buffer.off_wafer && (is_alive(buffer) || is_overwritten(buffer, tiles)),
                        "{} is used when it is not in SRAM", name);
      }
    });
  }

  void check_colours() {
    const std::vector<Route>& routes = routine_.routes;
    std::vector<std::vector<Rect>> footprints;
    for (size_t i = 0; i < routes.size(); ++i) {
      const Route& route = routes[i];
      faults_.require(std::ranges::max(route.colours) < chip_.fabric.colours,
                      "route {} has a colour that the fabric lacks", i);
      faults_.require(!route.is_chain || route.colours[0] != route.colours[1],
                      "the colours of route {} clash with each other", i);
      for (const Rect& part : footprints.emplace_back(route.footprint())) {
        faults_.require(grid_and_ports().contains(in_all_cells(part)), "route {} leaves the grid",
                        i);
      }
    }
    for_each_pair(routes, [&](size_t a, size_t b) {
      faults_.require(
          !share_a_colour(routes[a], routes[b]) || !footprints_meet(footprints[a], footprints[b]),
          "the colours of routes {} and {} clash", a, b);
    });
  }

  bool has_route(int route) {
    const bool exists = route < std::ssize(routine_.routes);
    faults_.require(exists, "there is no route {}", route);
    return exists;
  }

  /// The tiles of a class are alike, so its first and last speak for all.
  void check_streams(const Rect& area, const Tally& tally) {
    for (const Point tile : {area.first(), area.last()}) {
      for (const auto& [route, wavelets] : tally.received) {
        if (has_route(route)) check_source(tile, route, wavelets);
      }
      for (const auto& [route, wavelets] : tally.sent) {
        if (has_route(route)) check_readers(tile, route, wavelets);
      }
    }
  }

  void check_source(Point reader, int route, int64_t wavelets) {
    const std::optional<Point> source = routine_.routes[route].source_of(reader);
    const TileClass* tiles = source ? routine_.class_of(*source) : nullptr;
    faults_.require(tiles != nullptr &&
                        count_on(tallies_[tiles - routine_.classes.data()].sent, route) == wavelets,
                    "route {} does not bring ({}, {}) the {} wavelets that it reads", route,
                    reader.x, reader.y, wavelets);
  }

  void check_readers(Point source, int route, int64_t wavelets) {
    const Rect readers = routine_.routes[route].readers.shifted(source);
    int64_t reading = 0;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const int64_t tiles = routine_.classes[i].area.intersection(readers).area();
      if (tiles > 0 && count_on(tallies_[i].received, route) == wavelets) reading += tiles;
    }
    faults_.require(routine_.routes[route].sources.contains(source) && reading == readers.area(),
                    "route {} does not take the {} wavelets of ({}, {}) to tiles that read them",
                    route, wavelets, source.x, source.y);
  }

  const Program& program_;
  int id_;
  const Routine& routine_;
  const Chip& chip_;
  Faults& faults_;
  Point to_last_cell_;
  std::vector<Tally> tallies_;
};

}  // namespace

bool reads_in_step(const Instruction& map, int buffer) {
  return std::ranges::all_of(map.inputs, [&](const Operand& input) {
    return input.id != buffer || (input.windows.empty() && input.axes == all_axes(map.space));
  });
}

std::vector<std::string> check_program(const Program& program, const Chip& chip) {
  Faults faults;
  check_order(program, faults);
  check_zones(program, chip, faults);
  check_buffers(program, faults);
  for (int id = 0; id < std::ssize(program.routines); ++id) {
    faults.routine = id;
    RoutineChecker(program, id, chip, faults).run();
  }
  return std::move(faults.found);
}

void ensure_runnable(const Program& program, const Chip& chip) {
  const std::vector<std::string> faults = check_program(program, chip);
  if (!faults.empty()) throw InternalError("the mapper made a faulty program: " + faults.front());
}

}  // namespace wafersim
